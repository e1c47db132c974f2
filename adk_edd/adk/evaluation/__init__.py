"""Using ADK's own evaluators and its simulated user."""
