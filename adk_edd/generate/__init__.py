"""Making new cases from an agent and its existing ones."""
