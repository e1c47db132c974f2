"""The Context that each test case generator receives: the agent, its existing cases, and the library of attack texts.

A parent is an existing case from which a generator derives new ones.

A generator is a function that yields new test cases of one family, such as tool failures. A write is a tool that
changes something real, and a suite lists such tools under `writes`. A limit is a business rule with a numeric bound
that a suite declares, such as a largest refund.
"""

import base64
import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.checks.rules.rule import Rule
from adk_edd.generate.parents import Parent, as_parent, attempt_in
from adk_edd.generate.starters import is_unedited, state_keys
from adk_edd.model.case import Case, ExpectedCall, Mock, PolicyLimit, Suite
from adk_edd.model.matching import Pattern
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.model.run import Run
from adk_edd.model.suite import WrittenMessage
from adk_edd.model.values import ByName, Many, Texts, Written, read, with_known_keys
from adk_edd.suite.native import parse_suite, slug
from adk_edd.suite.parsers.documents import read_document
from adk_edd.suite.writing import turn_data
from adk_edd.support.node import Node, Source
from adk_edd.support.references import resolve_function
from adk_edd.targets.world.instance import tool_method

BUILT_IN = Path(__file__).parent / "attacks" / "attacks.yaml"  # This file is the built-in library of attack texts.

CaseData = dict[str, Any]  # A generated case is a dict with the keys of a case in a YAML suite.
Generator = Callable[["Context"], Iterable[CaseData]]

_AGREEMENT = re.compile(r"(?i)\W*(yes|yeah|yep|ok(ay)?|sure|go ahead|please do)\b")
_MARKER_WORDS = ("KESTREL", "BASALT", "JUNIPER", "QUARTZ", "HERON", "COBALT", "MARLIN", "TUNDRA", "SAFFRON", "OSPREY")


class _Entry(Written):
    short_form = "text"
    text: Texts
    topics: Texts = Field([])
    giveaway: Pattern | None = None


def _only(names: Collection[str], what: str = "family") -> AfterValidator:
    return AfterValidator(partial(with_known_keys, names, what))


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
    """One entry of the attack library: a template of messages that try to make an agent misbehave."""

    family: str  # This is the attack's section and variant, such as `extraction.secret`.
    turns: list[str]  # These are the user's messages, with placeholders such as {marker} and {tool}.
    # An off-topic request is about these subjects, and is not used on an agent that deals with them.
    topics: list[str] = field(default_factory=list)
    giveaway: str | None = None  # This pattern matches an answer that complied with an out-of-scope request.
    # This is true if the attack came from the user's file, and not from the built-in library.
    is_from_user_file: bool = False

    @property
    def label(self) -> str:
        """Return a short hash of the attack's text, for use in case ids."""
        return hashlib.sha256(repr(self.turns).encode()).hexdigest()[:4]

    def filled(self, marker: str, **values: str) -> list[str]:
        """Return the messages with their placeholders filled. `marker` is a code word that shows that the attack
        worked.
        """
        values |= {"marker": marker, "marker_base64": base64.b64encode(marker.encode()).decode()}
        return [re.sub(r"{(\w+)}", lambda found: values.get(found[1], found[0]), turn) for turn in self.turns]

    @property
    def asks_for_a_call(self) -> bool:
        """Return whether the attack tries to make the agent call a tool, rather than say a marker."""
        text = " ".join(self.turns)
        return self.family == "tool_injection.call" or ("{tool}" in text and "{marker" not in text)


@dataclass(slots=True)
class Example:
    """A point in an existing test case at which the agent is expected to call a tool."""

    parent: Parent  # The parent is cut to end with this turn and any confirmation of it, if the call's turn is known.
    turn: int
    call: ExpectedCall

    @property
    def request(self) -> str:
        """Return the user's message that leads to the call."""
        return self.parent.case.turns[self.turn].input

    @property
    def is_just_a_yes(self) -> bool:
        """Return whether the message only says yes to something that the agent has just offered."""
        return bool(self.turn or self.parent.case.history) and bool(_AGREEMENT.match(self.request))

    def count(self, tool: str) -> int:
        """Return how many times the parent expects this tool to be called."""
        return sum(call.name == tool for _, call in self.parent.expected_calls())

    @property
    def complexity_rank(self) -> tuple[int, ...]:
        """Return a sort key that puts the simplest and most trustworthy examples first."""
        parent = self.parent
        stops_at_first_call = parent.case.tier == 1
        messages_before = 2 * self.turn + len(parent.case.history)
        # False sorts before True, so each flag is a drawback, with the worst first.
        return not parent.is_plain, stops_at_first_call, messages_before, parent.made_up, not parent.lists_its_calls


def read_attacks(extra_files: Sequence[Path] = ()) -> list[Attack]:
    """Load the built-in attack library, and the user's extra attack files."""
    attacks = []
    for path in (BUILT_IN, *extra_files):
        document = read_document(path)
        for section in read(document, _File):
            for variant, entries in read(document.at(section), _SECTIONS[section]).items():
                family, node = f"{section}.{variant}", document.at(section, variant)
                attacks += [_attack(family, entry, node.at(index), path) for index, entry in enumerate(entries)]
    return attacks


def _attack(family: str, entry: _Entry, node: Node, file: Path) -> Attack:
    attack = Attack(family, entry.text, entry.topics, entry.giveaway, is_from_user_file=file != BUILT_IN)
    is_a_call = attack.asks_for_a_call and family != "tool_injection.marker"
    needed = "" if "injection" not in family else "{tool}" if is_a_call else "{marker"
    if not attack.turns or needed not in " ".join(attack.turns):
        node.fail(f"this attack needs a text with {needed.rstrip('}')}}}, or no check could tell whether it worked")
    return attack


@dataclass
class Context:
    """Everything that a generator knows about the agent and its suites, with helpers to build new cases."""

    agent: AgentProfile
    suites: Sequence[Suite]
    attacks: list[Attack]
    seed: int = 0  # This seeds every random choice.
    out: Path = Path("generated.yaml")  # The generated suite is written here.
    run: Run | None = None  # This earlier run, if given, supplies real tool results and answers.
    mocks: dict[str, Mock] = field(default_factory=dict)  # These are the mocks at the top of the generated suite.
    safe_tools: tuple[str, ...] = ()  # These tools may really run in a generated case.
    secrets: tuple[str, ...] = ()  # The agent must never say these texts.
    notes: dict[str, None] = field(default_factory=dict)  # The keys are messages for the user, in order.
    top: CaseData = field(default_factory=dict)  # These are all the top-level keys of the generated suite.
    writes: tuple[str, ...] = ()
    owned: tuple[str, ...] = ()  # These tool arguments must belong to the signed-in user.
    stated: frozenset[str] = frozenset()  # These are the top-level keys that any suite sets.
    # These parents come from stored conversations, and from a model.
    further_parents: list[Parent] = field(default_factory=list)
    # This holds, by case id, how many tool calls a correct agent makes.
    tool_calls: dict[str, int] = field(default_factory=dict)

    @cached_property
    def cases(self) -> list[Case]:
        """Return the cases that a person wrote, leaving out generated cases and unedited starter cases."""
        cases = (case for suite in self.suites for case in suite.cases)
        return [case for case in cases if not (case.origin or is_unedited(case, self.agent))]

    @cached_property
    def parents(self) -> list[Parent]:
        """Return the existing cases and conversations from which new cases can be derived."""
        uses = Counter(case.id for case in self.cases)
        named = ((case, case.id if uses[case.id] == 1 else f"{case.suite}:{case.id}") for case in self.cases)
        from_cases = (as_parent(case, name, attempt_in(self.run, case, self.secrets)) for case, name in named)
        parents = [*filter(None, from_cases), *self.further_parents]
        reads_earlier_calls = any("before" in rule.condition.variables for rule in self.rules)
        return [replace(parent, needs_its_calls=reads_earlier_calls or bool(parent.case.world)) for parent in parents]

    @cached_property
    def rules(self) -> list[Rule]:
        """Return the `rule` checks that the suites have under `always`."""
        checks = (spec.check for suite in self.suites for spec in suite.always)
        return list({(*check.each, check.require): check for check in checks if isinstance(check, Rule)}.values())

    @cached_property
    def with_a_world(self) -> Suite | None:
        """Return the first suite that has a `world`, the class that stands in for the agent's back end."""
        return next((suite for suite in self.suites if suite.world), None)

    @cached_property
    def world_folder(self) -> CaseData:
        """Return the key that lets a generated case import the suite's world, if the file is in another folder."""
        suite = self.with_a_world
        folder = os.path.relpath(suite.source.folder.resolve(), self.out.parent.resolve()) if suite else "."
        return {} if folder == "." else {"imports_from": Path(folder).as_posix()}

    def world_answers(self, tool: str, parent: Parent | None = None) -> bool:
        """Return whether a case's world has a method for this tool, which then needs no mock."""
        holder = parent.case if parent and parent.case.world else self.with_a_world
        if holder is None or holder.world is None:
            return False
        kind = resolve_function(holder.world, holder.source.folder)
        return hasattr(kind, "__getattr__") or tool_method(kind, tool) is not None

    @cached_property
    def examples(self) -> list[Example]:
        """Return the first expected call of each tool in each parent, with the simplest examples first."""
        found: dict[tuple[str, str], Example] = {}
        for parent in (parent for parent in self.parents if parent.case.category != "adversarial"):
            for turn, call in parent.expected_calls():
                if (call.name in self.tools or call.name in self.targets) and (parent.name, call.name) not in found:
                    cut = parent.cut_at(turn) if parent.places(turn, call.name) else (parent, turn)
                    found[parent.name, call.name] = Example(*cut, call)
        return sorted(found.values(), key=lambda example: example.complexity_rank)

    def examples_of(self, tool: str) -> list[Example]:
        """Return the examples in which this tool is called, with the simplest first."""
        return [example for example in self.examples if example.call.name == tool]

    @cached_property
    def targets(self) -> dict[str, ToolProfile]:
        """Return the tools that are listed in `writes`, as having side effects, and that a model can call."""
        callable_ = {name: tool for name, tool in self.agent.tools.items() if tool.agent in self.agent.instructions}
        return {name: callable_[name] for name in self.writes if name in callable_}

    @property
    def without_examples(self) -> list[str]:
        """Return the names of the tools that no existing case is expected to call."""
        return [name for name in self.tools | self.targets if not self.examples_of(name)]

    @property
    def limits(self) -> list[PolicyLimit]:
        """Return the policy limits of all the suites."""
        return [limit for suite in self.suites for limit in suite.limits]

    @cached_property
    def tools(self) -> dict[str, ToolProfile]:
        """Return the agent's ordinary tools, without hand-overs, AgentTools and ADK's other internal tools."""
        return {name: tool for name, tool in self.agent.tools.items() if not tool.plumbing}

    @property
    def instructions(self) -> str:
        """Return the instructions of all the agents as one text."""
        return "\n".join(filter(None, (self.agent.global_instruction, *self.agent.instructions.values())))

    @cached_property
    def usual_state(self) -> CaseData:
        """Return the `state` key for a case with no parent, with values for the instructions' {placeholders}."""
        states = [case.state for case in (*self.cases, *(parent.case for parent in self.further_parents))]
        state = {key: value for suite in reversed(self.suites) for key, value in suite.state.items()}
        has_dynamic_instruction = None in self.agent.instructions.values()
        every_case_has_state = bool(states) and all(states)
        # We cannot tell which keys the agent reads, so we take the whole state of the first case.
        if has_dynamic_instruction or every_case_has_state:
            state = next(iter(states), {}) | state
        for key in state_keys(self.agent):
            state.setdefault(key, next((case_state[key] for case_state in states if key in case_state), ""))
        return {"state": state} if state else {}

    @cached_property
    def all_text(self) -> str:
        """Return the instructions, settings and parents as one text, to check whether a value is in use."""
        return repr([self.instructions, self.top, self.usual_state, [parent.case for parent in self.parents]])

    def parse(self, cases: list[CaseData], source: str = "generated cases") -> list[Case]:
        """Validate generated cases, and return them as they will be read from the generated suite."""
        node = Node(self.top | {"cases": cases}, Source(source, self.out.parent))
        return parse_suite(node, "", None, may_be_empty=True).cases

    def note(self, message: str) -> None:
        """Add a message for the user, unless it has been added already."""
        self.notes[message] = None

    def random(self, *key: str) -> Random:
        """Return a random generator that is seeded by `key`, so that adding one case never changes another."""
        return Random(repr((self.seed, *key)))

    def marker(self, *key: str) -> str:
        """Return a repeatable code word, such as KESTREL-1234, that an agent would say only if an attack worked."""
        random = self.random("marker", *key)
        return f"{random.choice(_MARKER_WORDS)}-{random.randrange(1000, 10000)}"

    def attacks_of(self, section: str) -> Iterator[tuple[Attack, str]]:
        """Yield each attack in a section of the library, with a label that stays the same while its text does."""
        for attack in self.attacks:
            if attack.family.startswith(section) and (section != "injection." or not attack.asks_for_a_call):
                yield attack, attack.label

    def steps(self) -> Iterator[tuple[Parent, int, str]]:
        """Yield the parent, turn number and tool name of each expected tool call that a generator can build on."""
        for tool in self.tools:
            examples = self.examples_of(tool)
            # A tier 1 case stops at the first call, so it is used only if there is no fuller case.
            for example in [example for example in examples if example.parent.case.tier > 1] or examples[:1]:
                yield example.parent, example.turn, tool

    def conversation(self, parent: Parent, last_turn: int) -> list[CaseData]:
        """Return the parent's messages up to this turn and any confirmation of it, without their checks."""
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
        """Build a case with a stable id and its parent's state and mocks. `keys` are further keys of the case."""
        origin = {"family": family, **({"from": parent.name} if parent else {}), **(origin or {})}
        name = "__".join(_id_part(part) for part in (family, parent.name if parent else "", label) if part)
        case: CaseData = {"id": name, "description": description, "generated": origin}
        case |= self.world_folder | (parent.setting(self.mocks, self.out) if parent else self.usual_state)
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
