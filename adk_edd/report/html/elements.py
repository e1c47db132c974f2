"""A page as a tree. Every string in it is text, which is masked and escaped here and nowhere else."""

import html
from typing import Any, NamedTuple

from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import clip, inert

_LONGEST = 20_000


class Element(NamedTuple):
    tag: str
    attributes: dict[str, str | float]
    children: tuple["Element | str", ...]


def el(name: str, *children: Element | str | None, **attributes: str | float) -> Element:
    """`name` is a tag and its classes, such as `span.badge.pass`, and must never hold outside text."""
    tag, _, classes = name.partition(".")
    if classes:
        attributes["class"] = classes.replace(".", " ")
    return Element(tag, attributes, tuple(child for child in children if child))


def badge(status: str, text: str = "") -> Element:
    return el(f"span.badge.{status}", text or status)


def table(head: list[str], rows: list[list[Element | str]]) -> Element:
    body = (el("tr", *(el("td", cell) for cell in row)) for row in rows)
    return el("div.scroll", el("table", el("tr", *(el("th", name) for name in head)), *body))


class Serialiser:
    def __init__(self) -> None:
        self._redact = Redactor()

    def text(self, text: str) -> str:
        # Masked first: a credential that was cut or escaped would no longer be recognised.
        return clip(inert(self._redact(text)), _LONGEST)

    def markup(self, node: Element | str) -> str:
        if isinstance(node, str):
            return html.escape(self.text(node))
        attributes = "".join(
            f' {name.replace("_", "-")}="{self.markup(str(value))}"' for name, value in node.attributes.items()
        )
        end = "" if node.tag == "input" else f"</{node.tag}>"
        return f"<{node.tag}{attributes}>{''.join(map(self.markup, node.children))}{end}"

    def data(self, node: Element | str) -> Any:
        """For `build` in report.js."""
        if isinstance(node, str):
            return self.text(node)
        return [node.tag, node.attributes, *map(self.data, node.children)]
