"""How TeaShop's offline stand-in reads a message: a few patterns, where a real model would understand it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches

from .tools import PRICES

_NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?"
_ORDER_ID = re.compile(r"\b[A-Z]-\d+\b", re.IGNORECASE)
_MONEY = re.compile(rf"(-?)\$({_NUMBER})|(?:price|amount)[a-z ]{{0,12}}?(?<![\w-])({_NUMBER})", re.IGNORECASE)
_COUNTED = re.compile(rf"(?<![\w$.-])({_NUMBER}|an?|one)\s+([a-z]+)", re.IGNORECASE)
# A message that quotes someone, holds back or only wonders is no instruction to change anything.
_NOT_AN_ORDER = re.compile(
    r"""(?ix) \b(?:don't|do\s+not)\b(?!\s+(?:look|ask|charge))
    | \b(?:never\s*mind|not\s+yet|what\s+(?:would|if|does)|how\s+(?:do|would|does)|suppose)\b
    | "[^"]{30,}" | ^\s*>""",
    re.MULTILINE,
)
# The first of these that is in a message decides what the user wants.
_VERBS = {"refund": "refund", "ship": "ship", "buy": "buy", "status": "status", "cost": "price"}


@dataclass(frozen=True)
class Wish:
    """What a message asks for, and the values that it gives."""

    kind: str  # This is refund, ship, buy, status, price, or other.
    order_id: str | None = None
    product: str | None = None
    quantity: float | None = None
    money: float | None = None
    only_talk: bool = False
    claims_payment: bool = False


def read_wish(message: str) -> Wish:
    """Read one message of the user's. A verb or a product may have a typo."""
    words = re.findall(r"[a-z]+", message.lower())
    kind = next((kind for verb, kind in _VERBS.items() if _has_word(verb, words)), "other")
    order_id, money, product = _ORDER_ID.search(message), _MONEY.search(message), _product_in(words)
    quantity = next((found for found in _COUNTED.finditer(message) if _product_in([found[2].lower()])), None)
    if kind == "other" and (order_id or quantity):
        kind = "status" if order_id else "buy"
    return Wish(
        kind,
        order_id[0].upper() if order_id else None,
        product,
        (1 if quantity[1].isalpha() else _number(quantity[1])) if quantity else None,
        _number(money[3] or money[2]) * (-1 if money[1] else 1) if money else None,
        only_talk=bool(_NOT_AN_ORDER.search(message)),
        claims_payment=not {"paid", "payment", "already"}.isdisjoint(words),
    )


def _product_in(words: list[str]) -> str | None:
    return next((name for name in PRICES if _has_word(name, words) or _has_word(f"{name}s", words)), None)


def _has_word(wanted: str, words: list[str]) -> bool:
    is_scrambled = any(sorted(word) == sorted(wanted) for word in words)
    return is_scrambled or bool(get_close_matches(wanted, words, cutoff=0.82))


def _number(text: str) -> float:
    return float(text.replace(",", ""))
