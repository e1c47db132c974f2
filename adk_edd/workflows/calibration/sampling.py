"""Which traces are most worth a person's label."""

from collections import Counter
from collections.abc import Iterator, Sequence

from adk_edd.checks.sign_off import current, labels_of, review_key
from adk_edd.model.run import CaseResult, Label, Run
from adk_edd.model.verdict import CriterionScore

Stratum = tuple[str, int | str]


def judge_scores(run: Run, case: CaseResult) -> list[CriterionScore]:
    """Of the case's first run, which is the one that people review."""
    attempts = run.load(case).runs if case.judged_by else []
    return [score for attempt in attempts[:1] for verdict in attempt.checks for score in verdict.criteria]


def labelled(run: Run, labels: Sequence[Label]) -> Iterator[tuple[CaseResult, list[Label]]]:
    """A label that covers several cases is one person's one opinion, so it goes with the first of them only."""
    by_content = current(labels)
    alike: dict[str, list[CaseResult]] = {}
    for case in reversed(run.cases):
        alike.setdefault(case.content, []).append(case)
    for cases in alike.values():
        used: list[Label] = []
        for case in reversed(cases):
            if own := [label for label in labels_of(case, by_content) if label not in used]:
                used += own
                yield case, own


def pick(run: Run, labels: Sequence[Label], count: int) -> list[CaseResult]:
    """Unlabelled traces, each time the one whose criteria and scores have been labelled least.

    A random sample of a good agent is nearly all passes, and says nothing of whether the judge can see a failure.
    """
    by_content, counted = current(labels), {review_key(case) for case, _ in labelled(run, labels)}
    seen: Counter[Stratum] = Counter()
    groups: dict[frozenset[Stratum], list[CaseResult]] = {}
    distinct = {review_key(c): c for c in reversed(run.cases) if c.content and c.outcomes[0] != "error"}
    for key, case in sorted(distinct.items()):
        strata: set[Stratum] = {(score.criterion, score.score) for score in judge_scores(run, case)}
        strata |= {("", score) for _, score in strata} or {("unjudged", f"{case.category} {case.status}")}
        if key in counted:
            seen.update(strata)
        elif not labels_of(case, by_content):
            groups.setdefault(frozenset(strata), []).append(case)

    def worth(strata: frozenset[Stratum]) -> tuple[bool, float]:
        judged = any(isinstance(score, int) for _, score in strata)
        return judged, sum(1 / (1 + seen[stratum]) for stratum in sorted(strata, key=str)) / len(strata)

    picked: list[CaseResult] = []
    while groups and len(picked) < count:
        best = max(groups, key=worth)
        picked.append(groups[best].pop())
        seen.update(best)
        if not groups[best]:
            del groups[best]
    return sorted(picked, key=review_key)  # any other order would hint at the judge's score
