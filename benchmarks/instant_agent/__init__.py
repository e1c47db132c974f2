"""An agent whose model answers at once, so that only the harness is measured."""

from . import agent

__all__ = ["agent"]
