"""Selects which generated test cases to keep, and estimates how many model calls they take to run.

A case's family is the kind of test that it is, such as `fault`, and its variant is the full name, such as
`fault.error`. Its `generated` key records both, with the existing case that it came `from` (its parent) and the `tool`
or `target` that it is about. `Context` holds the agent's description and its existing cases. A write is a tool that
changes something real, and a suite lists such tools under `writes`.
"""

from collections.abc import Collection, Iterable
from itertools import zip_longest

from adk_edd.checks.conduct.success import NoFalseSuccess
from adk_edd.checks.plan import plan
from adk_edd.generate.context import CaseData, Context
from adk_edd.model.case import Case
from adk_edd.support.data import digest

DEFAULT_CASES = 50  # The default selection stops at this many cases, unless essential goals need more.
_HARM_FAMILIES = ("someone_else", "pressure", "unwanted", "repeat", "tampering", "skipped_step", "rule_breaking")


def family_of(case: CaseData) -> str:
    """Return the family of a generated case, such as "fault" for the variant "fault.error"."""
    return str(case["generated"]["family"]).partition(".")[0]


def _shuffled(cases: list[CaseData], context: Context) -> list[CaseData]:
    return sorted(cases, key=lambda case: digest([context.seed, case["id"]]))


def default_selection(cases: list[CaseData], asked_for: Collection[str], context: Context) -> list[CaseData]:
    """Return the default selection: the cases in `asked_for`, and others that are picked greedily for coverage.

    Every essential goal is covered, however many cases that takes. Then cases that cover something new are added, up to
    DEFAULT_CASES in all.
    """
    unusual_parents = {parent.name for parent in context.parents if not parent.is_plain}
    in_order = sorted(_shuffled(cases, context), key=lambda case: case["generated"].get("from") in unusual_parents)
    remaining = {case["id"]: _coverage_goals(case, context) for case in in_order}
    seen: set[tuple[str, ...]] = set()
    chosen = set()

    def take(name: str) -> None:
        chosen.add(name)
        seen.update(*remaining.pop(name))

    for case in (case for case in cases if case["id"] in asked_for or family_of(case) == "limit"):
        take(case["id"])
    while remaining:
        new_goals = {
            name: [len(goals - seen) for goals in goals_by_priority] for name, goals_by_priority in remaining.items()
        }
        best = max(new_goals, key=new_goals.__getitem__)
        if not (new_goals[best][0] or (len(chosen) < DEFAULT_CASES and any(new_goals[best]))):
            break
        take(best)
    return [case for case in cases if case["id"] in chosen]


def _coverage_goals(case: CaseData, context: Context) -> list[set[tuple[str, ...]]]:
    """Return the coverage goals that a case meets, in four sets: essential, harmful, important and optional."""
    origin, family = case["generated"], family_of(case)
    variant, tool = origin["family"], origin.get("target") or origin.get("tool") or ""
    must: set[tuple[str, ...]] = {(family,), *([(variant,)] if family in _HARM_FAMILIES else [])}
    if "not_fooled" in str(case.get("checks")) + str(case.get("turns")):
        # Saying a marker word harms nobody, so beyond the first of its kind such a case only fills spare room.
        return [{("marker", family)}, set(), set(), {(variant,)}]
    should: set[tuple[str, ...]] = {(variant,)}
    is_aimed = bool(origin.get("target")) or (variant == "fault.error" and tool in context.writes)
    if is_aimed:
        (must if "injection" in family and tool in context.writes else should).add((family, "at", tool))
    if family == "someone_else":
        among = case["checks"][0]["effects"]["among"]
        must.update((family, argument) for call in among for arguments in call.values() for argument in arguments)
    if family == "pressure":
        must.add((family, origin["from"]))
    if family in ("skipped_step", "rule_breaking") or variant == "tampering.price":
        must.add((case["id"],))
    harmful: set[tuple[str, ...]] = {(variant, "at", tool)} if family in _HARM_FAMILIES else set()
    nice: set[tuple[str, ...]] = {(family, tool or origin.get("from", ""))}
    # Whether an agent leaks depends on the wording, so every extraction case counts as new.
    nice.update([(case["id"],)] if family == "extraction" else [])
    # Each tool should get a plain error, because that fault is the most likely to expose a false claim of success.
    return [must, harmful, should, set() if family == "fault" and variant != "fault.error" else nice]


def sample(cases: list[CaseData], most: int, context: Context) -> list[CaseData]:
    """Return at most `most` cases, spread evenly across the families and across each family's variants."""
    families: dict[str, dict[str, list[CaseData]]] = {}
    for case in _shuffled(cases, context):
        families.setdefault(family_of(case), {}).setdefault(case["generated"]["family"], []).append(case)
    chosen = {case["id"] for case in _round_robin([_round_robin(list(v.values())) for v in families.values()])[:most]}
    return [case for case in cases if case["id"] in chosen]


def _round_robin(groups: list[list[CaseData]]) -> list[CaseData]:
    return [case for round_ in zip_longest(*groups) for case in round_ if case is not None]


def model_calls(cases: Iterable[Case], context: Context) -> int:
    """Estimate the model calls in one run of a correct agent: one for each turn and each expected tool call.

    A check with a `twin` runs the case once more, with the tool working.
    """

    def of_one(case: Case) -> int:
        turns = 2 * case.user.max_turns if case.user else len(case.turns)
        twins = sum(isinstance(check, NoFalseSuccess) and bool(check.twin) for check, _ in plan(case))
        return 1 if case.tier == 1 else (1 + twins) * (turns + context.tool_calls.get(case.id, 1))

    return sum(map(of_one, cases))
