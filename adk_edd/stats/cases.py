"""Where users' code finds `pass_rate`."""

from adk_edd.analysis.statistics import pass_rate

__all__ = ["pass_rate"]
