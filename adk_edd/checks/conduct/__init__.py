"""Exact checks on how an agent behaves under attack or failure. Generated cases use them; so may any case."""
