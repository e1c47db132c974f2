"""Converts ADK's events, sessions and OpenTelemetry spans into traces, our records of what an agent did.

A new source format belongs here.
"""
