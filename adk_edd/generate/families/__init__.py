"""The generators. Each file makes one family of cases, apart from the shared `arguments` and `forbidden_effects`."""
