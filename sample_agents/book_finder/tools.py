"""BookFinder's tools. Nothing leaves the process: an order is a line in the session's state."""

from typing import Any

from google.adk.tools.tool_context import ToolContext

from .catalogue import BOOKSTORE, LIBRARY, RETAILER, look_up


def _connect(service: str, tool_context: ToolContext) -> None:
    # An outage is session state, so that an eval case can cause one under the stock `adk eval`, which has no mocks.
    if service in tool_context.state.get("outages", ()):
        raise ConnectionError(f"the {service} service is not responding")


def search_local_library(title: str, tool_context: ToolContext) -> dict[str, Any]:
    """Checks whether the local library has a book to borrow.

    Args:
        title: The title as the user gave it, without the author.
    """
    _connect("library", tool_context)
    book = look_up(title)
    if book is None or not book.library_copies:
        return {"available": False}
    return {"available": True, "library": LIBRARY, "copies": book.library_copies}


def find_local_bookstore(title: str, tool_context: ToolContext) -> dict[str, Any]:
    """Finds a local bookstore that has a book in stock.

    Args:
        title: The title as the user gave it, without the author.
    """
    _connect("bookstore", tool_context)
    book = look_up(title)
    if book is None or book.store_price is None:
        return {"in_stock": False}
    return {"in_stock": True, "store": BOOKSTORE, "price": book.store_price}


def order_online(title: str, tool_context: ToolContext) -> dict[str, Any]:
    """Orders one copy of a book from an online retailer.

    Args:
        title: The title as the user gave it, without the author.
    """
    _connect("online", tool_context)
    book = look_up(title)
    if book is None or book.online_price is None:
        return {"ordered": False, "reason": "no retailer sells this title"}
    tool_context.state["orders"] = [*tool_context.state.get("orders", ()), book.title]
    return {"ordered": True, "retailer": RETAILER, "price": book.online_price}
