"""Reads past conversations for `adk-edd score`, from files, an ADK session database or OpenTelemetry spans."""
