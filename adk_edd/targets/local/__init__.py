"""An agent in this process: its variant, mocks, recording and time limit."""
