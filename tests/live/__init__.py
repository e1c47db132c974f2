"""Tests on a real model: `make test-live MODEL=…`."""
