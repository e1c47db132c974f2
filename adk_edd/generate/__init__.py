"""Implements `adk-edd generate`, which derives new test cases from an agent and the cases that it already has."""
