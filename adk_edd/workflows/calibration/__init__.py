"""Measuring a judge against people."""
