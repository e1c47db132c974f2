"""Ordinary ADK agents that the demo, the manual and the tests evaluate."""
