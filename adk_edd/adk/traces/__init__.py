"""Converting ADK's events, sessions and OpenTelemetry spans into our traces. A new source format belongs here."""
