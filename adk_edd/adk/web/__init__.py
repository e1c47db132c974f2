"""Writes test results in the formats that `adk web`, ADK's development UI, can show."""
