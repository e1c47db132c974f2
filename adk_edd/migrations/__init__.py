"""Everything that exists only to open what earlier releases stored. `tests/migrations/` tests each piece."""
