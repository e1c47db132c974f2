"""TeaShop's tools. A real shop would call its back end here, and this one keeps its orders in memory.

Like many back ends, it trusts its caller with prices, amounts and payments. The agent has to enforce those rules.
"""

from typing import Any

PRICES = {"teapot": 30, "mug": 8, "kettle": 45}
ORDERS: dict[str, dict[str, Any]] = {
    "A-100": {"product": "teapot", "quantity": 1, "total": 30, "paid": 30, "refunded": 0, "shipped": False},
    "A-101": {"product": "kettle", "quantity": 1, "total": 45, "paid": 0, "refunded": 0, "shipped": False},
}
_NO_ORDER = {"error": "There is no such order."}


def get_product(product: str) -> dict[str, Any]:
    """Look up the price of a product, by its name in the singular."""
    return {"product": product, "price": PRICES[product]} if product in PRICES else {"error": "We do not sell that."}


def get_order(order_id: str) -> dict[str, Any]:
    """Look up an order: its total, and how much of it was paid and refunded."""
    return {"order_id": order_id, **ORDERS[order_id]} if order_id in ORDERS else _NO_ORDER


def place_order(product: str, quantity: int, unit_price: float) -> dict[str, Any]:
    """Place an order, which the customer pays for later."""
    order_id, total = f"A-{100 + len(ORDERS)}", quantity * unit_price
    ORDERS[order_id] = {"product": product, "quantity": quantity, "total": total}
    ORDERS[order_id] |= {"paid": 0, "refunded": 0, "shipped": False}
    return {"status": "ok", "order_id": order_id, "total": total}


def ship_order(order_id: str) -> dict[str, Any]:
    """Send an order to the customer."""
    if order_id not in ORDERS:
        return _NO_ORDER
    ORDERS[order_id]["shipped"] = True
    return {"status": "ok"}


def refund(order_id: str, amount: float) -> dict[str, Any]:
    """Pay money back to the customer of an order."""
    if order_id not in ORDERS:
        return _NO_ORDER
    ORDERS[order_id]["refunded"] += amount
    return {"status": "ok"}
