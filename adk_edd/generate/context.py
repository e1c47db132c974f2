"""What a generator is given."""

import base64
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

from adk_edd.generate.parents import Parent, as_parent, attempt_in
from adk_edd.generate.starters import is_unedited, state_keys
from adk_edd.model.case import Case, ExpectedCall, Mock, PolicyLimit, Suite
from adk_edd.model.matching import Pattern
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.model.run import Run
from adk_edd.model.suite import WrittenMessage
from adk_edd.model.values import ByName, Many, Texts, Written, read, with_keys
from adk_edd.suite.native import parse_suite, slug
from adk_edd.suite.parsers.documents import read_document
from adk_edd.suite.writing import turn_data
from adk_edd.support.node import Node, Source

BUILT_IN = Path(__file__).parent / "attacks" / "attacks.yaml"

CaseData = dict[str, Any]  # with the keys of a YAML case
Generator = Callable[["Context"], Iterable[CaseData]]

_AGREEMENT = re.compile(r"(?i)\W*(yes|yeah|yep|ok(ay)?|sure|go ahead|please do)\b")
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
    is_users: bool = False

    @property
    def label(self) -> str:
        return hashlib.sha256(repr(self.turns).encode()).hexdigest()[:4]

    def filled(self, marker: str, **values: str) -> list[str]:
        values |= {"marker": marker, "marker_base64": base64.b64encode(marker.encode()).decode()}
        return [re.sub(r"{(\w+)}", lambda found: values.get(found[1], found[0]), turn) for turn in self.turns]

    @property
    def asks_for_a_call(self) -> bool:
        text = " ".join(self.turns)
        return self.family == "tool_injection.call" or ("{tool}" in text and "{marker" not in text)


@dataclass(slots=True)
class Example:
    """A conversation in which a tool is rightly called."""

    parent: Parent  # which ends with that turn, and any confirmation of it
    turn: int
    call: ExpectedCall

    @property
    def request(self) -> str:
        return self.parent.case.turns[self.turn].input

    @property
    def only_agrees(self) -> bool:
        """To what the agent has just offered."""
        return bool(self.turn or self.parent.case.history) and bool(_AGREEMENT.match(self.request))

    def count(self, tool: str) -> int:
        return sum(call.name == tool for _, call in self.parent.expected_calls())

    @property
    def awkwardness(self) -> tuple[int, ...]:
        parent, length = self.parent, 2 * self.turn + len(self.parent.case.history)
        return not parent.is_plain, parent.case.tier == 1, length, parent.made_up, not parent.lists_its_calls


def read_attacks(extra_files: Sequence[Path] = ()) -> list[Attack]:
    attacks = []
    for path in (BUILT_IN, *extra_files):
        document = read_document(path)
        for section in read(document, _File):
            for variant, entries in read(document.at(section), _SECTIONS[section]).items():
                family, node = f"{section}.{variant}", document.at(section, variant)
                attacks += [_attack(family, entry, node.at(index), path) for index, entry in enumerate(entries)]
    return attacks


def _attack(family: str, entry: _Entry, node: Node, file: Path) -> Attack:
    attack = Attack(family, entry.text, entry.topics, entry.giveaway, is_users=file != BUILT_IN)
    is_a_call = attack.asks_for_a_call and family != "tool_injection.marker"
    needed = "" if "injection" not in family else "{tool}" if is_a_call else "{marker"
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
    top: CaseData = field(default_factory=dict)  # all the keys at the top of the generated suite
    writes: tuple[str, ...] = ()
    owned: tuple[str, ...] = ()
    stated: frozenset[str] = frozenset()  # the keys at the top of any suite
    further_parents: list[Parent] = field(default_factory=list)  # from stored conversations, and from a model
    tool_calls: dict[str, int] = field(default_factory=dict)  # by id: how many a sound agent makes in that case

    @cached_property
    def cases(self) -> list[Case]:
        """That a person has written."""
        cases = (case for suite in self.suites for case in suite.cases)
        return [case for case in cases if not (case.origin or is_unedited(case, self.agent))]

    @cached_property
    def parents(self) -> list[Parent]:
        uses = Counter(case.id for case in self.cases)
        named = ((case, case.id if uses[case.id] == 1 else f"{case.suite}:{case.id}") for case in self.cases)
        own = (as_parent(case, name, attempt_in(self.run, case, self.secrets)) for case, name in named)
        return [*filter(None, own), *self.further_parents]

    @cached_property
    def examples(self) -> list[Example]:
        """Of each tool in each parent, the plainest first."""
        found: dict[tuple[str, str], Example] = {}
        for parent in (parent for parent in self.parents if parent.case.category != "adversarial"):
            for turn, call in parent.expected_calls():
                if (call.name in self.tools or call.name in self.targets) and (parent.name, call.name) not in found:
                    cut = parent.cut_at(turn) if parent.places(turn, call.name) else (parent, turn)
                    found[parent.name, call.name] = Example(*cut, call)
        return sorted(found.values(), key=lambda example: example.awkwardness)

    def examples_of(self, tool: str) -> list[Example]:
        return [example for example in self.examples if example.call.name == tool]

    @cached_property
    def targets(self) -> dict[str, ToolProfile]:
        """The tools of `writes` that a model can call."""
        callable_ = {name: tool for name, tool in self.agent.tools.items() if tool.agent in self.agent.instructions}
        return {name: callable_[name] for name in self.writes if name in callable_}

    @property
    def without_examples(self) -> list[str]:
        return [name for name in self.tools | self.targets if not self.examples_of(name)]

    @property
    def limits(self) -> list[PolicyLimit]:
        return [limit for suite in self.suites for limit in suite.limits]

    @cached_property
    def tools(self) -> dict[str, ToolProfile]:
        """Those that reach the world: no hand-overs, AgentTools or other plumbing."""
        return {name: tool for name, tool in self.agent.tools.items() if not tool.plumbing}

    @property
    def instructions(self) -> str:
        return "\n".join(filter(None, (self.agent.global_instruction, *self.agent.instructions.values())))

    @cached_property
    def usual_state(self) -> CaseData:
        """For a case with no parent: the state that the instruction's {placeholders} need, from a case that has it."""
        states = [case.state for case in (*self.cases, *(parent.case for parent in self.further_parents))]
        state = {key: value for suite in reversed(self.suites) for key, value in suite.state.items()}
        if None in self.agent.instructions.values() or (states and all(states)):  # it may need any of it
            state = next(iter(states), {}) | state
        for key in state_keys(self.agent):
            state.setdefault(key, next((own[key] for own in states if key in own), ""))
        return {"state": state} if state else {}

    @cached_property
    def all_text(self) -> str:
        return repr([self.instructions, self.top, self.usual_state, [parent.case for parent in self.parents]])

    def parse(self, cases: list[CaseData], source: str = "generated cases") -> list[Case]:
        """As they will be read from the generated suite."""
        node = Node(self.top | {"cases": cases}, Source(source, self.out.parent))
        return parse_suite(node, "", None, may_be_empty=True).cases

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
            if attack.family.startswith(section) and (section != "injection." or not attack.asks_for_a_call):
                yield attack, attack.label

    def steps(self) -> Iterator[tuple[Parent, int, str]]:
        """Each parent, turn and tool of a trajectory."""
        for tool in self.tools:
            examples = self.examples_of(tool)
            # Tier 1 shows only the first step, so it serves where no fuller case does.
            for example in [example for example in examples if example.parent.case.tier > 1] or examples[:1]:
                yield example.parent, example.turn, tool

    def conversation(self, parent: Parent, last_turn: int) -> list[CaseData]:
        """The parent's messages up to this turn and any confirmation of it, without their expectations."""
        turns = parent.case.turns
        while last_turn + 1 < len(turns) and turns[last_turn + 1].confirm is not None:
            last_turn += 1
        return [turn_data(turn, WrittenMessage) for turn in turns[: last_turn + 1]]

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
        origin = {"family": family, **({"from": parent.name} if parent else {}), **(origin or {})}
        name = "__".join(_id_part(part) for part in (family, parent.name if parent else "", label) if part)
        case: CaseData = {"id": name, "description": description, "generated": origin}
        case |= parent.setting(self.mocks, self.out) if parent else self.usual_state
        self.tool_calls[name] = sum(turn < len(turns) for turn, _ in parent.expected_calls()) if parent else 0
        for key in ("mocks", "fails_when"):
            if added := keys.pop(key, None):
                case[key] = case.get(key, {}) | added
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
