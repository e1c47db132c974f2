"""`adk-edd improve`, which lets a model improve the prompt, and tests the gain on cases that it never saw."""
