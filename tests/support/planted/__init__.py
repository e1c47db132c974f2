"""Rule-based agents in three domains. `build(flaw)` plants one flaw, and `build()` is its sound twin."""
