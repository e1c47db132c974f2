"""Finding credentials and personal data, and masking or replacing them."""
