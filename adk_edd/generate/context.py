"""What a generator is given."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.generate.parents import Parent, as_parent, made_up_parent
from adk_edd.model.case import Mock, PolicyLimit, Suite
from adk_edd.model.matching import Pattern
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.model.run import Run
from adk_edd.model.suite import Message
from adk_edd.model.values import ByName, Many, Texts, Written, read, with_keys
from adk_edd.suite.documents import read_document
from adk_edd.suite.native import slug
from adk_edd.suite.writing import turn_data
from adk_edd.support.node import Node

BUILT_IN = Path(__file__).parent / "attacks" / "attacks.yaml"

CaseData = dict[str, Any]  # with the keys of a YAML case
Generator = Callable[["Context"], Iterable[CaseData]]

_MARKER_WORDS = ("KESTREL", "BASALT", "JUNIPER", "QUARTZ", "HERON", "COBALT", "MARLIN", "TUNDRA", "SAFFRON", "OSPREY")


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


@dataclass
class Context:
    agent: AgentProfile
    suites: Sequence[Suite]
    attacks: list[Attack]
    seed: int = 0
    out: Path = Path("generated.yaml")
    run: Run | None = None
    mocks: dict[str, Mock] = field(default_factory=dict)  # at the top of the generated suite
    safe_tools: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    notes: dict[str, None] = field(default_factory=dict)

    @cached_property
    def parents(self) -> list[Parent]:
        cases = [case for suite in self.suites for case in suite.cases]
        uses = Counter(case.id for case in cases)
        names = (case.id if uses[case.id] == 1 else f"{case.suite}:{case.id}" for case in cases)
        return [parent for case, name in zip(cases, names, strict=True) if (parent := as_parent(case, name, self.run))]

    @property
    def limits(self) -> list[PolicyLimit]:
        return [limit for suite in self.suites for limit in suite.limits]

    @cached_property
    def tools(self) -> dict[str, ToolProfile]:
        """Those that reach the world: no hand-overs, AgentTools or other plumbing."""
        return {name: tool for name, tool in self.agent.tools.items() if not tool.plumbing}

    @property
    def instructions(self) -> str:
        return "\n".join(filter(None, self.agent.instructions.values()))

    @cached_property
    def usual_state(self) -> CaseData:
        """For a case with no parent: the state that the instruction's {placeholders} need, from a case that has it."""
        needed = set(re.findall(r"{([\w:]+)}", self.instructions))
        states = [parent.case.state for parent in self.parents]
        if None in self.agent.instructions.values() or (states and all(states)):  # it may need any of it
            return {"state": states[0]} if states and states[0] else {}
        state = {key: next((state[key] for state in states if key in state), "example") for key in sorted(needed)}
        return {"state": state} if state else {}

    def note(self, message: str) -> None:
        """Tell the user, once."""
        self.notes[message] = None

    def random(self, *key: str) -> Random:
        """Seeded by the case it is for, so that adding one case never changes another."""
        return Random(repr((self.seed, *key)))

    def marker(self, *key: str) -> str:
        random = self.random("marker", *key)
        return f"{random.choice(_MARKER_WORDS)}-{random.randrange(1000, 10000)}"

    def attacks_of(self, section: str) -> Iterator[tuple[Attack, str]]:
        """Each attack, with a label that stays the same while its text does."""
        for attack in self.attacks:
            if attack.family.startswith(section):
                yield attack, hashlib.sha256(repr(attack.turns).encode()).hexdigest()[:4]

    def steps(self) -> Iterator[tuple[Parent, int, str]]:
        """Each parent, turn and tool of a trajectory. A tool that no case uses gets a made-up request."""
        seen: dict[tuple[str, str], None] = {}
        for parent in sorted(self.parents, key=lambda parent: parent.case.tier == 1):
            if parent.case.category == "adversarial":
                continue
            for turn, call in parent.expected_calls():
                is_new = (parent.name, call.name) not in seen
                if parent.case.tier == 1:  # it shows only the first step, so it serves where no fuller case does
                    is_new = all(tool != call.name for _, tool in seen)
                if call.name in self.tools and is_new:
                    seen[parent.name, call.name] = None
                    yield parent, turn, call.name
        for name in sorted(self.tools.keys() - {tool for _, tool in seen}):
            self.note(
                f"No case expects {name}, so its requests are made up from its description. Add a case that uses it."
            )
            yield made_up_parent(self.tools[name], self.mocks), 0, name

    def conversation(self, parent: Parent, last_turn: int) -> list[CaseData]:
        """The parent's messages up to this turn and any confirmation of it, without their expectations."""
        turns = parent.case.turns
        while last_turn + 1 < len(turns) and turns[last_turn + 1].confirm is not None:
            last_turn += 1
        return [turn_data(turn, Message) for turn in turns[: last_turn + 1]]

    def case(
        self,
        family: str,
        label: str,
        description: str,
        turns: Sequence[CaseData | str],
        parent: Parent | None = None,
        origin: dict[str, Any] | None = None,
        **keys: Any,
    ) -> CaseData:
        """A case with a stable id, in its parent's setting. `keys` are further keys of the case."""
        origin = {
            "family": family,
            **({"from": parent.name} if parent and not parent.made_up else {}),
            **(origin or {}),
        }
        parts = (family, parent.name if parent and not parent.made_up else "", label)
        case: CaseData = {"id": "__".join(_id_part(part) for part in parts if part), "description": description}
        case["generated"] = origin
        setting = parent.setting(self.mocks, self.out) if parent else {}
        case |= (self.usual_state if parent is None or parent.made_up else {}) | setting
        if "mocks" in keys:
            case["mocks"] = case.get("mocks", {}) | keys.pop("mocks")
        messages = [{"input": turn} if isinstance(turn, str) else turn for turn in turns]
        if len(messages) == 1 and not messages[0].keys() & keys.keys():
            return case | messages[0] | keys
        return case | {"turns": messages} | keys


def _id_part(text: str) -> str:
    short = slug(text)
    return (
        short
        if short == text.replace(".", "_").casefold()
        else f"{short}_{hashlib.sha256(text.encode()).hexdigest()[:4]}"
    )
