"""What `adk-edd mutate` computes: damaged copies of passing conversations, and the checks that would catch them."""
