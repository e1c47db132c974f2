"""Parses the formats in which other systems export spans, rows and sessions. Each module reads one format."""
