"""Statistics of a run's cases. An attempt that errored or was skipped counts for nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adk_edd.model.run import CaseResult, Rate
from adk_edd.stats.rates import Count, clustered_rate, pass_all_k, pass_at_k

Key = tuple[str, str]


@dataclass(frozen=True, slots=True)
class AtK:
    k: int
    cases: int  # those with at least k judged runs
    pass_at_k: float
    pass_all_k: float


def judged(case: CaseResult) -> list[bool]:
    """Whether each judged run passed."""
    return [outcome == "pass" for outcome in case.outcomes or (case.status,) if outcome in ("pass", "fail")]


def count(case: CaseResult) -> Count:
    results = judged(case)
    return Count(sum(results), len(results))


def clusters(cases: Sequence[CaseResult]) -> dict[Key, Key]:
    """Each case's cluster: its furthest ancestor, which may be a limit or a case that is not among these."""
    by_key = {case.key: case for case in cases}
    by_name = {case.id: case for case in cases} | {f"{case.suite}:{case.id}": case for case in cases}

    def root(case: CaseResult) -> Key:
        line = [case.key]
        while case.origin and (name := case.origin.parent):
            parent = by_key.get((case.suite, name)) or by_name.get(name)
            if parent is None:
                return "", name
            if parent.key in line:  # a file edited by hand may hold a loop
                return min(line[line.index(parent.key) :])
            case = parent
            line.append(case.key)
        return case.key

    return {case.key: root(case) for case in cases}


def pass_rate(cases: Iterable[CaseResult]) -> Rate | None:
    """The share of judged runs that passed, with its clustered 95% interval. None if no run was judged."""
    cases = list(cases)
    cluster_of = clusters(cases)
    totals: dict[Key, Count] = {}
    for case in cases:
        own, so_far = count(case), totals.get(cluster_of[case.key], Count(0, 0))
        totals[cluster_of[case.key]] = Count(so_far.passes + own.passes, so_far.runs + own.runs)
    return clustered_rate(totals.values())


def by_k(cases: Iterable[CaseResult]) -> list[AtK]:
    """pass@k and pass^k, as means over the cases, for k from 1 to the most runs of any."""
    counts = Counter(map(count, cases))
    rows = []
    for k in range(1, max((own.runs for own in counts), default=0) + 1):
        enough = {own: times for own, times in counts.items() if own.runs >= k}
        total = sum(enough.values())
        some, every = (
            sum(times * estimate(own.passes, own.runs, k) for own, times in enough.items()) / total
            for estimate in (pass_at_k, pass_all_k)
        )
        rows.append(AtK(k, total, some, every))
    return rows


def flaky(cases: Iterable[CaseResult]) -> list[CaseResult]:
    """The cases that both passed and failed, least reliable first."""
    mixed = [case for case in cases if len(set(judged(case))) == 2]
    return sorted(mixed, key=lambda case: (own := count(case)).passes / own.runs)
