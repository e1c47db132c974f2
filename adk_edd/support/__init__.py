"""Files, masking and text."""
