"""Recording an agent's model replies and tool results, and replaying them."""
