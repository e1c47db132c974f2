"""Targets, which produce a trace (a record of what the agent did) for each test case.

A target runs an agent in this process or over HTTP, or reads conversations that were stored earlier.
"""
