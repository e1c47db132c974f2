"""The names that the manual offers for statistics."""
