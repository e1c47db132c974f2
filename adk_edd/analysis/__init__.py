"""Analysing finished runs: comparisons, the baseline gate, causes of failure, coverage and trends."""
