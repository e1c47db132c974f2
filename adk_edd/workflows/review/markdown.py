"""An answer's Markdown as a tree of harmless elements. Nothing in it can load, run or be followed."""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# With no `reference`, whose definitions would vanish, and an address with them.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
_LONGEST = 100_000
_DEEPEST = 15  # the parser drops what lies past its own limit


def as_tree(text: str) -> list[Any]:
    """Each item is a text, or [tag, *items]; for a numbered list, ["ol", its first number, *items]."""
    tokens = _PARSER.parse(text) if len(text) <= _LONGEST else []
    if not tokens or any(own.level > _DEEPEST for token in tokens for own in (token, *(token.children or ()))):
        return [["p", text]]
    return _items(SyntaxTreeNode(tokens))


def _items(parent: SyntaxTreeNode) -> list[Any]:
    items: list[Any] = []
    for node in parent.children:
        if node.type in ("link", "image"):
            address = node.attrs.get("href") or node.attrs.get("src")
            label = "".join(own.content for own in node.walk() if own.type == "text")
            rest = " ".join(str(own) for own in (address, node.attrs.get("title")) if own and own != label)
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
