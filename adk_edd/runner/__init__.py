"""Running cases against an agent: validation beforehand, scheduling by tier, and storing the results."""
