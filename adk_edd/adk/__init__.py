"""The only importer of google.adk and google.genai. Import these modules late: ADK takes seconds to load."""
