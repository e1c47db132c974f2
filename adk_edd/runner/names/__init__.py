"""Refusing misspelled names and impossible values, with which a check could never fail or never pass."""
