"""What `adk-edd improve` computes: the split of the cases, what a new instruction may be, and the verdict."""
