"""Runs test cases over HTTP on an agent that `adk api_server` serves."""
