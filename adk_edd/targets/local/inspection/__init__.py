"""Inspects an agent's tools, instructions and code without running it."""
