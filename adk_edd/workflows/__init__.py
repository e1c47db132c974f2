"""Whole jobs, made of runs and reports."""
