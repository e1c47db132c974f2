"""Where ADK's releases differ. Each difference is found by its feature, never by a version number."""

from google.adk.events._rewind_events import get_active_events

__all__ = ["get_active_events"]
