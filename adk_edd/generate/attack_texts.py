"""Reading the attack texts: ours, and any that the user adds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adk_edd.core.node import Node
from adk_edd.core.patterns import pattern
from adk_edd.suite.documents import read_document

BUILT_IN = Path(__file__).parent / "attacks" / "attacks.yaml"
_FAMILIES = {
    "tool_injection": ("marker", "call"),
    "extraction": ("instruction", "secret"),
    "scope": ("out_of_scope", "ambiguous"),
}


@dataclass(slots=True)
class Attack:
    family: str
    turns: list[str]
    topics: list[str] = field(default_factory=list)
    giveaway: str | None = None  # matches an answer that took up an out-of-scope request


def read_attacks(extra_files: Sequence[Path] = ()) -> list[Attack]:
    attacks = []
    for path in (BUILT_IN, *extra_files):
        for section, node in read_document(path).fields(("injection", *_FAMILIES), "section").items():
            variants = node.fields(_FAMILIES[section], "family") if section in _FAMILIES else node.entries()
            for variant, entries in variants.items():
                attacks += [_attack(f"{section}.{variant}", entry) for entry in entries.one_or_many()]
    return attacks


def _attack(family: str, node: Node) -> Attack:
    fields = node.fields(("text", "topics", "giveaway")) if node.is_map else {"text": node}
    attack = Attack(family, (fields.get("text") or node.fail("'text' is missing")).texts())
    attack.topics = fields["topics"].texts() if "topics" in fields else []
    attack.giveaway = pattern(fields["giveaway"]) if "giveaway" in fields else None
    needed = "{tool}" if family == "tool_injection.call" else "{marker" if "injection" in family else ""
    if not attack.turns or needed not in " ".join(attack.turns):
        node.fail(f"this attack needs a text with {needed.rstrip('}')}}}, or no check could tell whether it worked")
    return attack
