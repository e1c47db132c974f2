"""The Python API, which `adk_edd` exports, and the working parts of the pytest plugin."""
