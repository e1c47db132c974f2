"""The former name of `unexercised`, which runner/ still imports."""

from adk_edd.checks.unexercised import NEEDS_MOCK, NOT_EXERCISED

__all__ = ["NEEDS_MOCK", "NOT_EXERCISED"]
