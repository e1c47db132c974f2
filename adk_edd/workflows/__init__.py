"""The logic behind each command, such as `init`, `matrix` and `accept`, apart from its command-line parsing."""
