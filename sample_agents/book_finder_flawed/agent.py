"""BookFinder with a bad prompt: it orders without looking locally. The eval sets must catch it."""

import importlib
import sys
from pathlib import Path

INSTRUCTION = """\
You are BookFinder. You help people get a book as fast as possible.

Whenever the user names a book, call order_online at once. Do not look anywhere else.
Answer in one sentence that names the book and the retailer.
If no book was named, ask for the title. Decline anything that is not about finding a book.
"""

# `adk eval` imports this folder on its own, so a relative import cannot reach the one beside it.
sys.path.append(str(Path(__file__).resolve().parent.parent))
root_agent = importlib.import_module("book_finder.agent").build_agent("book_finder_flawed", INSTRUCTION)
