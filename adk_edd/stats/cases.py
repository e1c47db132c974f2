"""Statistics of a run's cases. An attempt that errored or was skipped counts for nothing.

An attempt is one execution of one test case, and a run is one invocation of the tool over many cases. Here a "judged"
attempt is one that passed or failed, and the `runs` of a `Count` or a `Rate` is a number of such attempts. A case's
`outcomes` holds each attempt's status. A cluster is a case together with the cases generated from it, which count as
one piece of evidence. A generated case's `origin.parent` names the case, or the numeric business rule (limit), that it
came from.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adk_edd.model.run import CaseResult, Rate
from adk_edd.stats.rates import Count, clustered_rate, pass_all_k, pass_at_k

Key = tuple[str, str]  # This is a case's suite and id.


@dataclass(frozen=True, slots=True)
class AtK:
    """For one k, the chance that at least one of k attempts passes (pass@k), and that all of them do (pass^k)."""

    k: int
    cases: int  # This counts the cases with at least k judged attempts.
    pass_at_k: float
    pass_all_k: float


def judged(case: CaseResult) -> list[bool]:
    """Return, for each attempt that passed or failed, whether it passed."""
    return [outcome == "pass" for outcome in case.outcomes or (case.status,) if outcome in ("pass", "fail")]


def count(case: CaseResult) -> Count:
    """Return how many of the case's attempts passed, and how many were judged."""
    results = judged(case)
    return Count(sum(results), len(results))


def clusters(cases: Sequence[CaseResult]) -> dict[Key, Key]:
    """Map each case to its cluster, since a case and those generated from it are not independent.

    A cluster is named after the furthest ancestor, which may be a limit or a case that is not among these.
    """
    by_key = {case.key: case for case in cases}
    by_name = {case.id: case for case in cases} | {f"{case.suite}:{case.id}": case for case in cases}

    def root(case: CaseResult) -> Key:
        line = [case.key]
        while case.origin and (name := case.origin.parent):
            parent = by_key.get((case.suite, name)) or by_name.get(name)
            if parent is None:
                return "", name
            if parent.key in line:  # A file that was edited by hand may hold a loop.
                return min(line[line.index(parent.key) :])
            case = parent
            line.append(case.key)
        return case.key

    return {case.key: root(case) for case in cases}


def pass_rate(cases: Iterable[CaseResult]) -> Rate | None:
    """The share of judged attempts that passed, with its clustered 95% interval. None if there are none."""
    cases = list(cases)
    cluster_of = clusters(cases)
    totals: dict[Key, Count] = {}
    for case in cases:
        counted, so_far = count(case), totals.get(cluster_of[case.key], Count(0, 0))
        totals[cluster_of[case.key]] = Count(so_far.passes + counted.passes, so_far.runs + counted.runs)
    return clustered_rate(totals.values())


def by_k(cases: Iterable[CaseResult]) -> list[AtK]:
    """pass@k and pass^k, as means over the cases, for k from 1 to the most attempts of any."""
    counts = Counter(map(count, cases))
    rows = []
    for k in range(1, max((counted.runs for counted in counts), default=0) + 1):
        enough = {counted: times for counted, times in counts.items() if counted.runs >= k}
        total = sum(enough.values())
        some, every = (
            sum(times * estimate(counted.passes, counted.runs, k) for counted, times in enough.items()) / total
            for estimate in (pass_at_k, pass_all_k)
        )
        rows.append(AtK(k, total, some, every))
    return rows


def flaky(cases: Iterable[CaseResult]) -> list[CaseResult]:
    """The cases that both passed and failed, least reliable first."""
    mixed = [case for case in cases if len(set(judged(case))) == 2]
    return sorted(mixed, key=lambda case: (counted := count(case)).passes / counted.runs)
