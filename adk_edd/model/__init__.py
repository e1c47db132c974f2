"""The data types that every other package shares: suites, cases, run options, traces, verdicts and results."""
