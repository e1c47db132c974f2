"""Calling model providers: resolving a model's name, retries and pacing, and the judge's requests."""
