"""An agent behind `adk api_server`, as a target."""
