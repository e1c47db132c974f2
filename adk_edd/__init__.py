"""Eval-driven development for ADK agents."""
