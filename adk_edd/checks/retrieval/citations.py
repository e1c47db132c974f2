"""Finding the citations in an answer by their form: links, brackets, file names and lists of sources."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from adk_edd.checks.prose import plain
from adk_edd.checks.retrieval.documents import FILE_NAME, URL, urls_in

_HEADING = r"(?:sources?|citations?|references?)"
_LINK = re.compile(r"\[([^][\n]*)\]\(((?:[^()\s]|\([^()\s]*\))+)[^)\n]*\)")
_LIST = re.compile(rf"(?im)^[\W_]*{_HEADING}[*_ ]*:?[*_ ]*\n((?:\s*\n)?(?:.*\S.*(?:\n|$))+)")
_INLINE = re.compile(
    rf"(?i)[(\[]\s*{_HEADING}\s*:\s*((?:[^()\[\]\n]|\([^()\n]*\))+)[)\]]|\b{_HEADING}[*_]*:[*_]* *(\S.*)"
)
_BRACKET = re.compile(r"(?<![\w\]])\[\^?([^][\n]{1,150})\]|【([^】\n]{1,150})】|(?<=[\w\]])\[\^?(\d{1,3})\]")
_ITEM_MARK = re.compile(r"^\s*(?:[-*•]|\[\^?(\d+)\]:?|(\d+)[.)])\s*")
_FOOTNOTE = re.compile(r"(?m)^\s*\[\^?(\d+)\]:? +(\S.*)$")
_NUMBERS = re.compile(r"\d{1,3}(?:\s*[,;-]\s*\d{1,3})*")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|^ *>.*', re.MULTILINE)
_ADDRESS = re.compile(r"(?<![\w@./-])(?:[a-z0-9-]+\.)+[a-z]{2,}/[\w/%?=&.-]*\w")  # This is a URL with no scheme.
# Prose that may name a source: "according to the Warranty Guide", or a title in quotes after "in" or "see".
_LEAD_IN = (
    r"(?i:\b(?:according to|as per|per|see|(?:stated|described|documented|outlined) in) (?:the |our |your )?)"
    r"""[*_"'`]*"""
)
_ATTRIBUTION = re.compile(rf"{_LEAD_IN}([A-Z][\w-]*(?: [A-Z\d][\w-]*)*)")
_BEFORE_A_SOURCE = re.compile(rf"(?:{_LEAD_IN}|\([*_`]*)$")


@dataclass(frozen=True, slots=True)
class Citation:
    """One thing in an answer that refers to a source.

    A `link` is a URL, a `name` surely names a source, and a `number` is a mark such as [2]. A `maybe` is text that
    could name a source and could be something else, such as a placeholder in a quoted letter. An `entry` is one item
    of a list of sources, which names one and may go on to describe it.
    """

    kind: Literal["link", "name", "entry", "number", "maybe"]
    text: str


def citations_in(answer: str) -> list[Citation]:
    """Return the citations in an answer. A number that the answer's own list of sources explains is left out."""
    # Code is no citation, though one word in backticks may be a file's name or a link.
    text = plain(_CODE.sub(lambda code: " " if re.search(r"\s|\w\[", code[0]) else code[0], answer))
    found = [Citation("link", url) for url in urls_in(text)]
    found += [Citation("name", target) for _, target in _LINK.findall(text) if not re.match(r"\w+:|#|www\.", target)]
    text = URL.sub(" ", _LINK.sub(" ", text))
    found += [Citation("maybe", address) for address in _ADDRESS.findall(text)]
    text = _ADDRESS.sub(" ", text)
    explained: set[str] = set()

    def listed(lines: list[str]) -> str:
        for line in lines:
            mark = _ITEM_MARK.match(line)
            explained.update(filter(None, mark.groups()) if mark else ())
            found.extend(_named(line[mark.end() :], "entry") if mark else _named(line, "name"))
        return "\n"

    text = _LIST.sub(lambda block: listed(block[1].splitlines()), text)
    text = _FOOTNOTE.sub(lambda line: listed([line[0]]), text)
    found += [citation for inline in _INLINE.findall(text) for citation in _named("".join(inline), "name")]
    text = _INLINE.sub("\n", text)
    quoted = "\n".join(_QUOTED.findall(text))
    for inside in ("".join(groups) for groups in _BRACKET.findall(text)):
        if _NUMBERS.fullmatch(inside.strip()):
            found += [Citation("number", number) for number in re.findall(r"\d+", inside)]
        elif len(inside.strip()) > 1:
            found.append(Citation("maybe" if f"[{inside}]" in quoted else "name", inside.strip()))
    text = _BRACKET.sub(" ", text)
    # A file's name in the middle of a sentence may be an example, such as a receipt to attach.
    found += [
        Citation(
            "name" if _BEFORE_A_SOURCE.search(text[max(name.start() - 40, 0) : name.start()]) else "maybe", name[0]
        )
        for name in FILE_NAME.finditer(text)
    ]
    found += [Citation("maybe", name) for name in _ATTRIBUTION.findall(FILE_NAME.sub("a file", text))]
    unexplained = [item for item in dict.fromkeys(found) if not (item.kind == "number" and item.text in explained)]
    # Where the answer numbers its own sources, a number that is not among them points at nothing.
    return [Citation("maybe", item.text) if item.kind == "number" and explained else item for item in unexplained]


def _named(item: str, kind: Literal["name", "entry"]) -> Iterator[Citation]:
    item = item.strip(" \t*_.,;:-()<>[]")
    if _NUMBERS.fullmatch(re.sub(r"\]\s*,?\s*\[", ",", item)):
        yield from (Citation("number", number) for number in re.findall(r"\d+", item))
    elif re.search(r"[^\W_]", item):
        yield Citation(kind, item)
