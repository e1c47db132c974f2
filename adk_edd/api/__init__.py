"""The Python API that `adk_edd` exports: running a suite, sending one message, and assertions on an answer."""
