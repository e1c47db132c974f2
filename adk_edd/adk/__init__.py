"""Adapters for Google's ADK: loading agents, calling models, and converting ADK's data to ours and back.

Only this package and `targets` import google.adk and google.genai. Import them late, as ADK takes seconds to load.
"""
