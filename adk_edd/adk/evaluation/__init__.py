"""Adapters for ADK's built-in evaluators and its simulated user."""
