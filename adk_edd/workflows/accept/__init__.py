"""`adk-edd accept`, which updates a suite's expectations to match what the agent did, like updating a snapshot."""
