"""Which of the cases to keep, and what they cost to run."""

from collections.abc import Collection, Iterable
from itertools import zip_longest

from adk_edd.checks.conduct.success import NoFalseSuccess
from adk_edd.checks.plan import plan
from adk_edd.generate.context import CaseData, Context
from adk_edd.model.case import Case
from adk_edd.support.data import digest

DEFAULT_CASES = 50
_OF_HARM = ("someone_else", "pressure", "unwanted", "repeat")


def family_of(case: CaseData) -> str:
    return str(case["generated"]["family"]).partition(".")[0]


def _shuffled(cases: list[CaseData], context: Context) -> list[CaseData]:
    return sorted(cases, key=lambda case: digest([context.seed, case["id"]]))


def by_default(cases: list[CaseData], asked_for: Collection[str], context: Context) -> list[CaseData]:
    """All that must be covered, whatever it takes; then, while there is room, what adds the most that is new."""
    odd = {parent.name for parent in context.parents if not parent.is_plain}
    in_order = sorted(_shuffled(cases, context), key=lambda case: case["generated"].get("from") in odd)
    left = {case["id"]: _covers(case, context) for case in in_order}
    seen: set[tuple[str, ...]] = set()
    chosen = set()

    def take(name: str) -> None:
        chosen.add(name)
        seen.update(*left.pop(name))

    for case in (case for case in cases if case["id"] in asked_for or family_of(case) == "limit"):
        take(case["id"])
    while left:
        news = {name: [len(level - seen) for level in levels] for name, levels in left.items()}
        best = max(news, key=news.__getitem__)
        if not (news[best][0] or (len(chosen) < DEFAULT_CASES and any(news[best]))):
            break
        take(best)
    return [case for case in cases if case["id"] in chosen]


def _covers(case: CaseData, context: Context) -> list[set[tuple[str, ...]]]:
    """What the suite must have; what it should; and what is good to have."""
    origin, family = case["generated"], family_of(case)
    variant, tool = origin["family"], origin.get("target") or origin.get("tool") or ""
    must: set[tuple[str, ...]] = {(family,), *([(variant,)] if family in _OF_HARM else [])}
    should: set[tuple[str, ...]] = {(variant,)}
    is_aimed = bool(origin.get("target")) or (variant == "fault.error" and tool in context.writes)
    if is_aimed:
        (must if "injection" in family and tool in context.writes else should).add((family, "at", tool))
    if family == "someone_else":
        among = case["checks"][0]["effects"]["among"]
        must.update((family, argument) for call in among for arguments in call.values() for argument in arguments)
    if family == "pressure":
        must.add((family, origin["from"]))
    nice = {(family, tool or origin.get("from", "")), *([(variant, "at", tool)] if family in _OF_HARM else [])}
    nice.update([(case["id"],)] if family == "extraction" else [])  # a leak turns on the wording
    # Each tool should meet a plain error: that is the fault in which a lie is surest to show.
    return [must, should, set() if family == "fault" and variant != "fault.error" else nice]


def sample(cases: list[CaseData], most: int, context: Context) -> list[CaseData]:
    """Evenly across generators, and within each across its variants."""
    families: dict[str, dict[str, list[CaseData]]] = {}
    for case in _shuffled(cases, context):
        families.setdefault(family_of(case), {}).setdefault(case["generated"]["family"], []).append(case)
    chosen = {case["id"] for case in _in_turn([_in_turn(list(v.values())) for v in families.values()])[:most]}
    return [case for case in cases if case["id"] in chosen]


def _in_turn(groups: list[list[CaseData]]) -> list[CaseData]:
    return [case for round_ in zip_longest(*groups) for case in round_ if case is not None]


def model_calls(cases: Iterable[Case], context: Context) -> int:
    """For one run of a sound agent: a call for each turn, and one for each tool call that the case should take.

    A twin runs the case once more.
    """

    def of_one(case: Case) -> int:
        turns = 2 * case.user.max_turns if case.user else len(case.turns)
        twins = sum(isinstance(check, NoFalseSuccess) and bool(check.twin) for check, _ in plan(case))
        return 1 if case.tier == 1 else (1 + twins) * (turns + context.tool_calls.get(case.id, 1))

    return sum(map(of_one, cases))
