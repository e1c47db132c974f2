"""Writing a run in the formats that `adk web` shows."""
