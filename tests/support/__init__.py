"""Stand-ins and fixtures that the tests share."""
