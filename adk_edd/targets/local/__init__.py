"""Runs an agent in this process, with mocked tools, model and prompt overrides, recording and a time limit."""
