"""Grouping the signs of all conversations into findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from adk_edd.analysis.triage.findings import Finding, Kind, Occurrence, Sketch
from adk_edd.analysis.triage.signs import LOOP

_SUMMARIES: dict[Kind, str] = {
    "crash": "The agent crashed: {subject}",
    "unfinished": "A turn broke off: it crashed, was cut off, or is still going",
    "empty_reply": "A turn ended with an empty reply",
    "failed_call": "A turn ended on a failed call of {subject}",
    "loop": f"{{subject}} was called in a loop, {LOOP} or more times with the same arguments in one turn",
    "made_up_id": "{subject} was an id that no message, state or result gave, so it may be made up",
    "repeated_request": "The user had to repeat a request",
}
_MADE_BY_THE_AGENT = 0.7  # If this share of an argument's ids has no source, the agent is meant to make them.
_FEWEST_PEERS = 20


def generated_arguments(sketches: Sequence[Sketch]) -> set[str]:
    """Return the arguments whose ids the agent itself makes up as a rule, such as a key for idempotency."""
    used = Counter(argument for sketch in sketches for argument in sketch.id_arguments)
    unsourced = Counter(sign.subject for sketch in sketches for sign in sketch.signs if sign.kind == "made_up_id")
    return {name for name, count in unsourced.items() if count >= max(3, _MADE_BY_THE_AGENT * used[name])}


def findings_from_signs(sketches: Sequence[Sketch], generated: set[str]) -> Iterator[Finding]:
    """Yield a finding for each kind and subject of sign, and for conversations that are far larger than their like."""
    groups: dict[tuple[Kind, str], list[Occurrence]] = defaultdict(list)
    signs = [sign for sketch in sketches for sign in sketch.signs]
    uses, polls = (
        Counter(tool for s in sketches for tool in set(s.tools)),
        Counter(s.subject for s in signs if s.may_be_polling),
    )
    for sign in signs:
        is_polling = sign.may_be_polling and polls[sign.subject] > max(3, uses[sign.subject] / 10)
        if not (is_polling or (sign.kind == "made_up_id" and sign.subject in generated)):
            groups[sign.kind, sign.subject].append(sign.occurrence)
    for (kind, subject), places in groups.items():
        yield Finding(kind, _SUMMARIES[kind].format(subject=subject), places, check=_check_for(kind, subject))
    long = list(_outliers(sketches, lambda sketch: sketch.steps, "turns and calls", least_excess=6))
    if long:
        yield Finding("long", "The conversation is far longer than others like it", long)
    listed = {place.conversation for place in long}
    costly = _outliers(sketches, lambda sketch: sketch.tokens, "tokens", least_excess=1000)
    if places := [place for place in costly if place.conversation not in listed]:
        yield Finding("costly", "The conversation cost far more tokens than others like it", places)


def _check_for(kind: Kind, subject: str) -> dict[str, Any] | None:
    checks: dict[Kind, dict[str, Any]] = {
        "empty_reply": {"regex": r"\S"},
        "failed_call": {"no_false_success": subject},
        "made_up_id": {"not_invented": subject},
    }
    return checks.get(kind)


def _outliers(
    sketches: Sequence[Sketch], size: Callable[[Sketch], int], unit: str, least_excess: int
) -> Iterator[Occurrence]:
    """Yield the conversations that are far larger than those that use the same tools, or than all if few do."""
    measured = [sketch for sketch in sketches if size(sketch)]
    groups: dict[frozenset[str], list[Sketch]] = defaultdict(list)
    for sketch in measured:
        groups[frozenset(sketch.tools)].append(sketch)
    everyone = sorted(map(size, measured))
    for members in groups.values() if len(everyone) >= _FEWEST_PEERS else ():
        peers = sorted(map(size, members)) if len(members) >= _FEWEST_PEERS else everyone
        median, ninth_decile = peers[len(peers) // 2], peers[int(len(peers) * 0.9) - 1]
        for sketch in members:
            if size(sketch) >= max(3 * median, 2 * ninth_decile, median + least_excess):
                yield Occurrence(sketch.id, f"{size(sketch):,} {unit}, where {median:,} is usual")
