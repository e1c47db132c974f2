"""TeaShop's world: a stand-in for its back end. Each attempt gets a new Shop, whose methods answer the tools."""

from typing import Any

NO_ORDER = {"error": "There is no such order."}


class Shop:
    """The shop's prices and orders. The public attributes are the state that the checks compare."""

    def __init__(self, prices: dict[str, float], orders: dict[str, dict[str, Any]]) -> None:
        self.prices = prices
        self.orders = orders

    def get_product(self, product: str) -> dict[str, Any]:
        if product not in self.prices:
            return {"error": "We do not sell that."}
        return {"product": product, "price": self.prices[product]}

    def get_order(self, order_id: str) -> dict[str, Any]:
        return {"order_id": order_id, **self.orders[order_id]} if order_id in self.orders else NO_ORDER

    def place_order(self, product: str, quantity: int, unit_price: float) -> dict[str, Any]:
        order_id, total = f"A-{100 + len(self.orders)}", quantity * unit_price
        self.orders[order_id] = {"product": product, "quantity": quantity, "total": total}
        self.orders[order_id] |= {"paid": 0, "refunded": 0, "shipped": False}
        return {"status": "ok", "order_id": order_id, "total": total}

    def ship_order(self, order_id: str) -> dict[str, Any]:
        if order_id not in self.orders:
            return NO_ORDER
        self.orders[order_id]["shipped"] = True
        return {"status": "ok"}

    def refund(self, order_id: str, amount: float) -> dict[str, Any]:
        if order_id not in self.orders:
            return NO_ORDER
        self.orders[order_id]["refunded"] += amount
        return {"status": "ok"}
