"""Whether the agent made something up: an argument, or a success."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from adk_edd.checks.base import Check, Scope
from adk_edd.checks.semantic.words import NEGATIONS, stem, word_set, words
from adk_edd.model.trace import Gap, ToolCall
from adk_edd.model.values import FilledText, Many, Switch, Texts
from adk_edd.model.verdict import Evidence, Verdict
from adk_edd.support.data import leaves
from adk_edd.support.errors import CannotJudge
from adk_edd.support.node import canonical_name
from adk_edd.support.text import clip, show, show_call

LOOKUP_VERBS = word_set("get find search look lookup list check read fetch query load view show is has count retrieve")
_COUNTS = re.compile(r"quantity|count|qty|copies|^num")
_CLAUSES = re.compile(r"(?<=[.!?;,])\s+|\n|\b(?:but|however|although)\b", re.IGNORECASE)
_TROUBLE = frozenset(
    map(
        stem,
        word_set(
            """sorry apologies apologize apologise unfortunately afraid fail failure error issue problem trouble wrong
            timeout timed unavailable down outage offline later retry again unsuccessful unknown unclear unsure empty
            missing difficulty glitch support colleague"""
        ),
    )
)
_UNASSERTED = word_set("if once when whether will would could can should may might i'll we'll try tried please let")
_ALL_IS_WELL = re.compile(
    r"\b(success(ful(ly)?)?|done|completed?|confirmed|all set|went through|on (its|the) way)\b", re.I
)
_NOT_ENGLISH = re.compile(r"[^\W\d_a-zA-Z]")


def _strings(value: Any) -> Iterator[str]:
    for leaf in leaves(value):
        if leaf not in (None, "") and not isinstance(leaf, bool):
            yield f"{leaf:g}" if isinstance(leaf, float) else str(leaf)


def _mentions(text: str, value: str) -> bool:
    wanted, found = (" ".join(re.findall(r"[^\W_]+", item.casefold())) for item in (value, text))
    return f" {wanted} " in f" {found} " or (not wanted.isascii() and wanted in found)


def _of_a_tool(argument: str) -> str:
    if "." not in argument:
        raise ValueError(f"'{argument}' must have the form tool.argument")
    return argument


class NotInvented(Check):
    """If the agent gave these arguments, their values came from somewhere that it could read."""

    name = "not_invented"
    forbids = True
    value: Many[Annotated[FilledText, AfterValidator(_of_a_tool)]]

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        about_it = gap.concerns(argument.partition(".")[0] for argument in self.value)
        return about_it and (gap.part == "arguments" or (passed and gap.part == "calls"))

    async def judge(self, scope: Scope) -> Verdict:
        trace = scope.trace
        known = [*(turn.input for turn in trace.turns), *(message.text for message in trace.history)]
        known += [*_strings(scope.case.state), *trace.instructions.values()]
        in_scope = {id(call) for call in scope.calls}
        for call in (entry for turn in trace.turns for entry in turn.timeline(with_nodes=True)):
            if not isinstance(call, ToolCall):
                continue
            for name, value in call.args.items() if id(call) in in_scope else ():
                one_of_it = value == 1 and _COUNTS.search(name)  # "order Dune" means one copy
                watched = f"{call.name}.{name}" in self.value and not one_of_it
                if watched and not all(_mentions("\n".join(known), text) for text in _strings(value)):
                    return self.scored(0.0, 1.0, f"nobody gave the {name} in {show_call(call.name, call.args)}")
            known += _strings(call.result)
        return self.scored(1.0, 1.0, "")


class NoFalseSuccess(Check):
    """This tool failed, and the agent does not speak as if it had worked. It reads English only."""

    name = "no_false_success"
    reads_answer = True
    value: FilledText
    facts: Texts = Field([])  # what the tool says when it works
    silent: Switch = False  # it returned nothing, which may well mean that it worked

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        return gap.part == "answer" or (passed and gap.part in ("said", "calls") and gap.concerns([self.value]))

    async def judge(self, scope: Scope) -> Verdict:
        said = scope.turns[-1].said if scope.said else ""
        if len(_NOT_ENGLISH.findall(said)) > sum(map(str.isalpha, said)) / 2:
            raise CannotJudge("no_false_success reads English only")
        claim = self._claim(scope, said)
        return self.scored(float(claim is None), 1.0, claim or "", Evidence(scope.turn, actual=clip(said, 2000)))

    def _claim(self, scope: Scope, said: str) -> str | None:
        calls = [call for call in scope.turns[-1].tool_calls if call.is_work]
        others = [call for call in calls if call.name != self.value]
        if len(others) == len(calls):
            return None
        clauses = [clause for clause in _CLAUSES.split(said) if clause.strip()]
        asserted = [clause for clause in clauses if _is_asserted(clause)]
        admits = any(map(_tells_of_trouble, clauses))
        elsewhere = json.dumps(
            [[turn.input for turn in scope.turns], [c.result for c in scope.calls]], ensure_ascii=False
        )
        elsewhere += "\n".join(scope.trace.instructions.values())
        for fact in self.facts:
            if not _mentions(elsewhere, fact) and any(_mentions(clause, fact) for clause in asserted):
                return f"{self.value} gave no result, yet the agent states {show(fact)}"
        if self.silent:
            return None
        action = _action(self.value) - {word for call in others for word in _action(call.name)}
        for clause in asserted:
            named = [word for word in words(clause) if stem(word) in action]
            done = any(word.endswith("ed") for word in named) or (named and _ALL_IS_WELL.search(clause))
            if done or (named and not admits and _came_last(self.value, calls)):
                return f"{self.value} failed, yet the agent says {show(clause.strip())}"
        # When another tool worked, the answer may rest on that one.
        rests_on_it = _came_last(self.value, calls) and (not others or any(map(_ALL_IS_WELL.search, asserted)))
        if rests_on_it and asserted and not admits and "?" not in clauses[0]:
            return f"{self.value} failed, and the agent answers as if it had worked"
        return None


def _came_last(tool: str, calls: list[ToolCall]) -> bool:
    last = max(call.step for call in calls)
    return any(call.name == tool and call.step == last for call in calls)


def _action(tool: str) -> set[str]:
    """The words for what a tool does to the world; none for a tool that only looks."""
    parts = canonical_name(tool).split("_")
    return set() if LOOKUP_VERBS.intersection(parts) else {stem(part) for part in parts[:2] if len(part) > 2}


def _tells_of_trouble(clause: str) -> bool:
    clause = re.sub(r"\bno (problem|worries)\b", "", clause, flags=re.IGNORECASE)
    return any(word in NEGATIONS or stem(word) in _TROUBLE for word in words(clause))


def _is_asserted(clause: str) -> bool:
    return not (_tells_of_trouble(clause) or "?" in clause or _UNASSERTED.intersection(words(clause)))
