"""Checks on how an agent behaves under attack, after a tool fails, or when information is missing."""
