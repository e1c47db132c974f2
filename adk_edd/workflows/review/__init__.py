"""Human review: a queue of conversations, rated on a local page or in a spreadsheet."""
