"""Scheduling, gates and the journal."""
