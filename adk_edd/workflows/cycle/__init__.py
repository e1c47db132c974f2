"""Red, green, refactor."""
