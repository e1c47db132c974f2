"""Changing a suite file that people edit, without disturbing its comments and layout."""
