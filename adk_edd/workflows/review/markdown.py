"""Parsing an answer's Markdown into a tree for the review page. Nothing in the tree can load, run or be followed."""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# Reference links are off, because their definitions would hide an address from the reviewer.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_LONGEST = 100_000
_DEEPEST = 15  # The parser drops anything nested past its own limit.


def as_tree(text: str) -> list[Any]:
    """Return a list of items. Each is a text or [tag, *items], and a numbered list is ["ol", first number, *items]."""
    tokens = _PARSER.parse(text) if len(text) <= _LONGEST else []
    if not tokens or any(inner.level > _DEEPEST for token in tokens for inner in (token, *(token.children or ()))):
        return [["p", text]]
    return _items(SyntaxTreeNode(tokens))


def _items(parent: SyntaxTreeNode) -> list[Any]:
    items: list[Any] = []
    for node in parent.children:
        if node.type in ("link", "image"):
            address = node.attrs.get("href") or node.attrs.get("src")
            label = "".join(inner.content for inner in node.walk() if inner.type == "text")
            rest = " ".join(str(part) for part in (address, node.attrs.get("title")) if part and part != label)
            items += ["picture: " * (node.type == "image"), ["u", *_items(node)], f" ({rest})" if rest else ""]
        elif node.type in ("fence", "code_block", "code_inline"):
            items.append(["code" if node.type == "code_inline" else "pre", node.content.rstrip("\n")])
        elif node.type == "ordered_list":
            items.append(["ol", int(node.attrs.get("start", 1)), *_items(node)])
        elif node.type in ("softbreak", "hardbreak"):
            items.append("\n")
        elif node.type == "inline" or node.hidden:
            items += _items(node)
        elif node.tag:
            items.append(["h3" if node.type == "heading" else node.tag, *_items(node)])
        else:
            items.append(node.content)
    return items
