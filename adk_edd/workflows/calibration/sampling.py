"""Choosing the conversations that people should rate next, so that a few labels cover all the judge's scores.

The judge is a language model that scores conversations, and a label is a person's rating of one. A case's `content` is
a hash of its conversation, and its review key adds a hash of the starting state. The stored field `CaseResult.runs`
holds a case's attempts.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from adk_edd.checks.sign_off import labels_by_content, labels_of, review_key
from adk_edd.model.run import CaseResult, Label, Run
from adk_edd.model.verdict import CriterionScore

# This is a criterion with one score that the judge gave it. A case that the judge did not score has ("unjudged", its
# category and status).
Stratum = tuple[str, int | str]


def judge_scores(run: Run, case: CaseResult) -> list[CriterionScore]:
    """Return the judge's scores for the case's first attempt, which is the one that people review."""
    attempts = run.load(case).runs if case.judged_by else []
    return [score for attempt in attempts[:1] for verdict in attempt.checks for score in verdict.criteria]


def labelled(run: Run, labels: Sequence[Label]) -> Iterator[tuple[CaseResult, list[Label]]]:
    """Yield each labelled case with its labels. A label that covers several cases is counted only for the first."""
    by_content = labels_by_content(labels)
    alike: dict[str, list[CaseResult]] = {}
    for case in reversed(run.cases):
        alike.setdefault(case.content, []).append(case)
    for cases in alike.values():
        used: list[Label] = []
        for case in reversed(cases):
            if unused := [label for label in labels_of(case, by_content) if label not in used]:
                used += unused
                yield case, unused


def pick(run: Run, labels: Sequence[Label], count: int) -> list[CaseResult]:
    """Choose unlabelled cases, each time the one whose criteria and scores have the fewest labels so far.

    A random sample of a good agent is nearly all passes, and says nothing of whether the judge can see a failure.
    """
    by_content, counted = labels_by_content(labels), {review_key(case) for case, _ in labelled(run, labels)}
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
    return sorted(picked, key=review_key)  # Any other order would hint at the judge's score.
