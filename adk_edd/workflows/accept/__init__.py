"""Making what the agent did the expectation."""
