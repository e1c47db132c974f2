"""Checks on what an answer means. Model libraries are imported only when a check needs them."""
