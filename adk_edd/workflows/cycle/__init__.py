"""The commands `red`, `green` and `refactor`, which apply test-driven development to an agent's prompt."""
