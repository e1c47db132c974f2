"""General helpers that know nothing about agents: files, text, errors, threads and the masking of private data."""
