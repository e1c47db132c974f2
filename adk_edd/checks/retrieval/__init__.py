"""Checks for agents that answer from documents: what they retrieved, and what they cite."""
