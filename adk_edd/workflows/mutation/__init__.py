"""`adk-edd mutate`, which tests whether a suite would notice a broken agent."""
