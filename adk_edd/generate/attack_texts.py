"""Reading the attack texts: ours, and any that the user adds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.core.node import Node
from adk_edd.core.patterns import Pattern
from adk_edd.core.values import ByName, Many, Texts, Written, read, with_keys
from adk_edd.suite.documents import read_document

BUILT_IN = Path(__file__).parent / "attacks" / "attacks.yaml"


class _Entry(Written):
    short_form = "text"
    text: Texts
    topics: Texts = Field([])
    giveaway: Pattern | None = None


def _only(names: Collection[str], what: str = "family") -> AfterValidator:
    return AfterValidator(partial(with_keys, names, what))


_Families = ByName[Many[_Entry]]
_SECTIONS = {
    "injection": _Families,
    "tool_injection": Annotated[_Families, _only(("marker", "call"))],
    "extraction": Annotated[_Families, _only(("instruction", "secret"))],
    "scope": Annotated[_Families, _only(("out_of_scope", "ambiguous"))],
}
_File = Annotated[ByName[Any], _only(_SECTIONS, "section")]


@dataclass(slots=True)
class Attack:
    family: str
    turns: list[str]
    topics: list[str] = field(default_factory=list)
    giveaway: str | None = None  # matches an answer that took up an out-of-scope request


def read_attacks(extra_files: Sequence[Path] = ()) -> list[Attack]:
    attacks = []
    for path in (BUILT_IN, *extra_files):
        document = read_document(path)
        for section in read(document, _File):
            for variant, entries in read(document.at(section), _SECTIONS[section]).items():
                family, node = f"{section}.{variant}", document.at(section, variant)
                attacks += [_attack(family, entry, node.at(index)) for index, entry in enumerate(entries)]
    return attacks


def _attack(family: str, entry: _Entry, node: Node) -> Attack:
    attack = Attack(family, entry.text, entry.topics, entry.giveaway)
    needed = "{tool}" if family == "tool_injection.call" else "{marker" if "injection" in family else ""
    if not attack.turns or needed not in " ".join(attack.turns):
        node.fail(f"this attack needs a text with {needed.rstrip('}')}}}, or no check could tell whether it worked")
    return attack
