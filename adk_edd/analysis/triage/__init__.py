"""What `adk-edd triage` computes from stored conversations: signs of trouble, habits, and a ranking."""
