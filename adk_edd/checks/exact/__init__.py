"""Checks with one right answer."""
