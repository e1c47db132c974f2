"""Building HTML as a tree of elements. Every string in the tree is text, which only this module masks and escapes.

To mask is to replace credentials and private values with placeholders.
"""

import html
from typing import Any, NamedTuple

from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import clip, escape_control_characters

_LONGEST = 20_000


class Element(NamedTuple):
    """One HTML or SVG element with its children."""

    tag: str
    attributes: dict[str, str | float]
    children: tuple["Element | str", ...]


def el(name: str, *children: Element | str | None, **attributes: str | float) -> Element:
    """Build an element. `name` is a tag with its classes, such as `span.badge.pass`, and never a user's text."""
    tag, _, classes = name.partition(".")
    if classes:
        attributes["class"] = classes.replace(".", " ")
    return Element(tag, attributes, tuple(child for child in children if child))


def badge(status: str, text: str = "") -> Element:
    """Build a label in the colour of a status."""
    return el(f"span.badge.{status}", text or status)


def table(head: list[str], rows: list[list[Element | str]]) -> Element:
    """Build a table that scrolls sideways if it is too wide."""
    body = (el("tr", *(el("td", cell) for cell in row)) for row in rows)
    return el("div.scroll", el("table", el("tr", *(el("th", name) for name in head)), *body))


class Serialiser:
    """Turns elements into HTML or JSON, with private values masked."""

    def __init__(self) -> None:
        self._redact = Redactor()

    def text(self, text: str) -> str:
        """Return the text masked, with control characters spelled out, and cut to a length that a page can show."""
        # Masking comes first, because a credential that was cut or escaped would no longer be recognised.
        return clip(escape_control_characters(self._redact(text)), _LONGEST)

    def markup(self, node: Element | str) -> str:
        """Return the element as escaped HTML."""
        if isinstance(node, str):
            return html.escape(self.text(node))
        attributes = "".join(
            f' {name.replace("_", "-")}="{self.markup(str(value))}"' for name, value in node.attributes.items()
        )
        end = "" if node.tag == "input" else f"</{node.tag}>"
        return f"<{node.tag}{attributes}>{''.join(map(self.markup, node.children))}{end}"

    def data(self, node: Element | str) -> Any:
        """Return the element as nested lists, which `build` in report.js turns into DOM nodes."""
        if isinstance(node, str):
            return self.text(node)
        return [node.tag, node.attributes, *map(self.data, node.children)]
