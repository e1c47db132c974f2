"""The types: suite, request, trace, verdict, run."""
