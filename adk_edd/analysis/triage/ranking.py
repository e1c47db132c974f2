"""Ranking conversations by how suspect they are: by their findings, and then by their shape."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import log
from statistics import fmean

from adk_edd.analysis.triage.findings import Finding, Kind, Sketch

# A sound agent gives these signs too, such as a look-up that finds nothing. So the more common one is, the less it
# counts. Each other finding counts from 1 to 3, which is more than a conversation's shape ever does.
_WEAK_SIGNS: tuple[Kind, ...] = ("failed_call", "unfinished", "repeated_request", "long", "costly")
_RARE = 1 / 30  # A finding counts in full if it is in no larger a share of the conversations, or in at most three.
_END = ""  # This stands for the start and the end of a conversation's path through its tools.


def rank(sketches: Sequence[Sketch], findings: Sequence[Finding], writes: Sequence[str]) -> list[str]:
    """Return every conversation's id, the most suspect first and the unreadable last."""
    readable = [sketch for sketch in sketches if not sketch.unreadable]
    scores = _shapes(readable)

    def family(finding: Finding) -> tuple[str, ...]:
        """Failed look-ups are all one sign, whichever tool failed."""
        is_a_look_up = finding.kind == "failed_call" and finding.occurrences[0].tool not in writes
        return (finding.kind,) if is_a_look_up else (finding.kind, finding.summary)

    sizes = Counter(family(finding) for finding in findings for _ in finding.occurrences)
    for finding in findings:
        rarity = min(1.0, max(3, _RARE * len(readable)) / sizes[family(finding)])
        for place in finding.occurrences:
            scores[place.conversation] += rarity**2 if finding.kind in _WEAK_SIGNS else max(1.0, 3 * rarity)
    return [*sorted(scores, key=lambda name: -scores[name]), *(sketch.id for sketch in sketches if sketch.unreadable)]


def _shapes(sketches: Sequence[Sketch]) -> dict[str, float]:
    """Return a figure between 0 and 1 for each conversation, which is higher if its shape suggests trouble.

    In a dialogue the user keeps trying, so trouble makes it long and roundabout. A single request goes wrong when the
    agent stops short. In both, it is a bad sign to end where other conversations go on.
    """
    paths = {sketch.id: (_END, *sketch.tools, _END) for sketch in sketches}
    moves = Counter(move for path in paths.values() for move in set(pairwise(path)))
    visits = Counter(tool for path in paths.values() for tool in set(path))

    def surprises(sketch: Sketch) -> list[float]:
        return [log((visits[move[0]] + 1) / moves[move]) for move in pairwise(paths[sketch.id])]

    dialogues, requests = ([s for s in sketches if s.is_a_dialogue is kind] for kind in (True, False))
    measures: list[tuple[list[Sketch], list[list[float]]]] = [
        (dialogues, [[sketch.steps for sketch in dialogues], [sum(surprises(sketch)) for sketch in dialogues]]),
        (requests, [_shortfalls(requests), [-len(set(sketch.tools)) for sketch in requests]]),
    ]
    shapes = {}
    for group, columns in measures:
        ends = [surprises(sketch)[-1] for sketch in group]
        for sketch, *own in zip(group, *map(_percentiles, [*columns, ends]), strict=True):
            shapes[sketch.id] = fmean(own)
    return shapes


def _shortfalls(sketches: Sequence[Sketch]) -> list[float]:
    """Return how many fewer tools each conversation used than others whose requests share its rarer words."""
    counts, totals = Counter[str](), Counter[str]()
    for sketch in sketches:
        counts.update(sketch.request_words)
        totals.update(dict.fromkeys(sketch.request_words, len(set(sketch.tools))))
    shortfalls = []
    for sketch in sketches:
        used, shared = len(set(sketch.tools)), [word for word in sketch.request_words if counts[word] > 1]
        usual = [(totals[word] - used) / (counts[word] - 1) for word in shared]
        shortfalls.append(fmean(usual, [1 / counts[word] for word in shared]) - used if shared else 0.0)
    return shortfalls


def _percentiles(values: Sequence[float]) -> list[float]:
    ordered = sorted(values)
    return [(bisect_left(ordered, value) + bisect_right(ordered, value)) / (2 * len(ordered)) for value in values]
