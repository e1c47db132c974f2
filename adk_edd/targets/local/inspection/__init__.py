"""Learning what an agent is made of from its code, without running it."""
