"""Checks turn a case and a stored trace into a verdict. They never run the agent."""
