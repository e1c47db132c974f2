"""Reads, writes and edits suites, which are the files that hold a user's test cases."""
