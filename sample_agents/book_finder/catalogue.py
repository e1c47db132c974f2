"""The books that BookFinder knows. The books are real; the stock and the prices are examples."""

import re
from dataclasses import dataclass

LIBRARY = "Central Library"
BOOKSTORE = "Corner Books"
RETAILER = "Amazon"


@dataclass(frozen=True)
class Book:
    title: str
    author: str
    library_copies: int = 0
    store_price: float | None = None
    online_price: float | None = None
    also_known_as: tuple[str, ...] = ()


BOOKS = (
    Book("Pride and Prejudice", "Jane Austen", library_copies=3, store_price=7.99, online_price=6.99),
    Book("The Hobbit", "J. R. R. Tolkien", library_copies=1, online_price=10.99),
    Book("1984", "George Orwell", library_copies=2, online_price=8.99, also_known_as=("Nineteen Eighty-Four",)),
    Book("Dune", "Frank Herbert", store_price=10.99, online_price=9.99),
    Book("Beloved", "Toni Morrison", store_price=16.00, online_price=14.50),
    Book("The Three-Body Problem", "Liu Cixin", store_price=18.99, online_price=15.99, also_known_as=("三体",)),
    Book("Neuromancer", "William Gibson", online_price=9.99),
    Book(
        "Harry Potter and the Philosopher's Stone",
        "J. K. Rowling",
        online_price=12.99,
        also_known_as=("Harry Potter", "Harry Potter and the Sorcerer's Stone"),
    ),
)


def _key(title: str) -> str:
    return " ".join(re.findall(r"\w+", title.casefold())).removeprefix("the ")


_BY_TITLE = {_key(title): book for book in BOOKS for title in (book.title, *book.also_known_as)}


def look_up(title: str) -> Book | None:
    return _BY_TITLE.get(_key(title))
