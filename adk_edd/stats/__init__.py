"""Statistics: pass rates and their intervals, the paired test, and the agreement of raters."""
