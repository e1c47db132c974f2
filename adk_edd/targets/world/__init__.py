"""A case's `world`: a Python class of the user's that stands in for the agent's back end, and that has state."""
