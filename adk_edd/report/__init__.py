"""Reports of a run: for the terminal, as JSON, JUnit and Markdown files, and as an HTML page."""
