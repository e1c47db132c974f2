"""`adk-edd triage`, which finds what goes wrong in stored conversations before anyone has written a check."""
