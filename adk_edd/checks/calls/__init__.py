"""Checks on tool calls."""
