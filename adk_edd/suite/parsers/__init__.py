"""Parsing YAML, JSON and CSV into data that knows its line numbers."""
