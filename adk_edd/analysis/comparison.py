"""Comparing two runs case by case, with a paired test of whether the difference is more than luck.

`adk-edd compare`, `matrix` and `--baseline` call `compare` with an earlier (base) run and a new one. An attempt is one
execution of one test case, and a run is one invocation of the tool over many cases. The stored field `CaseResult.runs`
holds a case's attempts. An attempt counts only if it passed or failed: `judged(case)` lists those attempts, with True
for a pass.

A cluster is a case together with the cases generated from it, which count as one piece of evidence. The judge is a
language model that scores the agent's answers. A sign-off is a person's approval of a conversation, which is stored as
a label.
"""

from dataclasses import dataclass, field
from math import ceil
from typing import Literal

from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.model.run import CaseResult, Run
from adk_edd.stats.cases import Key, clusters, count, judged
from adk_edd.stats.significance import ALPHA, FEWEST_CHANGES, Change, evidence_needed, sign_flip_p

# A case must fail at least this many attempts, and pass none, before it is said to fail consistently.
COLLAPSE_RUNS = 3
# These are the reasons why a case that is in both runs cannot be compared: its definition was edited, another judge
# model scored it, other checks ran, or one run has no attempt that passed or failed.
Unlike = Literal["edited", "other_judge", "other_checks", "unjudged"]


@dataclass(frozen=True, slots=True)
class Pair:
    """The results of one case in the base run and in the new run."""

    base: CaseResult
    new: CaseResult

    @property
    def runs(self) -> int:
        """How many attempts are compared from each run: the smaller count, as the test needs equal numbers."""
        return min(len(judged(self.base)), len(judged(self.new)))

    @property
    def change(self) -> int:
        """The change in the number of passes, over the attempts that are compared."""
        runs = self.runs
        return sum(judged(self.new)[:runs]) - sum(judged(self.base)[:runs])

    @property
    def shift(self) -> float:
        """The change in pass rate, from -1 to 1, over all the attempts that passed or failed."""
        base, new = count(self.base), count(self.new)
        return new.passes / new.runs - base.passes / base.runs

    @property
    def collapsed(self) -> bool:
        """Whether the case always passed before and always fails now, over enough attempts to be sure."""
        return self.shift == -1 and self.runs >= COLLAPSE_RUNS and "pass" not in self.new.rerun_outcomes

    @property
    def broken(self) -> bool:
        """Whether the case passed before and fails now."""
        # A pending case has passed all its checks and only waits for a sign-off, so it counts as passing.
        return self.collapsed or (self.base.status in ("pass", "pending") and self.new.status == "fail")

    @property
    def fixed(self) -> bool:
        """Whether the case failed before and passes now."""
        return self.base.status == "fail" and self.new.status in ("pass", "pending")


@dataclass(frozen=True, slots=True)
class EvidenceNeeded:
    """Roughly how much more evidence would settle a comparison: more attempts of each case, or more cases."""

    more_runs: int | None  # Each case needs this many more attempts. It is None when more attempts cannot help.
    more_cases: int  # Alternatively, the suite needs this many more cases.
    # Both runs have equally many passes, so the figures are those needed to detect a small assumed change in pass rate.
    level: bool


@dataclass(slots=True)
class Comparison:
    """The outcome of comparing two runs. Cases that cannot be paired are in `added`, `removed` and `unlike`."""

    base: Run
    new: Run
    verdict: Literal["better", "worse", "no_evidence"] = "no_evidence"
    p_value: float = 1.0
    pairs: list[Pair] = field(default_factory=list)  # These pairs are in the test, and the largest drop comes first.
    clusters: int = 0  # This is the number of clusters among `pairs`.
    added: list[CaseResult] = field(default_factory=list)  # These cases are only in the new run.
    removed: list[CaseResult] = field(default_factory=list)  # These cases are only in the base run.
    # These cases are in both runs but cannot be compared, and are grouped by the reason.
    unlike: dict[Unlike, list[Pair]] = field(default_factory=dict)
    needed: EvidenceNeeded | None = None  # This is set when the verdict is `no_evidence` and some cases were paired.
    # This holds each cluster's gain in passes, with the number of attempts compared.
    by_cluster: list[Change] = field(default_factory=list)

    @property
    def collapsed(self) -> list[Pair]:
        """The cases that always passed before and always fail now."""
        return [pair for pair in self.pairs if pair.collapsed]

    @property
    def broken(self) -> list[Pair]:
        """The cases that passed before and fail now."""
        return [pair for pair in self.pairs if pair.broken]

    @property
    def fixed(self) -> list[Pair]:
        """The cases that failed before and pass now."""
        return [pair for pair in self.pairs if pair.fixed]

    def name(self, case: CaseResult) -> str:
        """Return the case's id, with its suite in front if another suite uses the same id."""
        suites = {other.suite for run in (self.base, self.new) for other in run.by_id.get(case.id, ())}
        return case.id if len(suites) == 1 else f"{case.suite}:{case.id}"


def compare(base: Run, new: Run) -> Comparison:
    """Pair the cases of two runs, and test whether the new run is better, worse, or not shown to differ."""
    result = Comparison(base, new)
    before = {case.key: case for case in base.cases}
    for case in new.cases:
        if (old := before.pop(case.key, None)) is None:
            result.added.append(case)
        elif why := _why_not_comparable(pair := Pair(old, case), base, new):
            result.unlike.setdefault(why, []).append(pair)
        else:
            result.pairs.append(pair)
    result.removed = list(before.values())
    result.pairs.sort(key=lambda pair: pair.shift)

    cluster_of = clusters(new.cases)
    by_cluster: dict[Key, Change] = {}  # The key is the suite and id that identify the cluster.
    for pair in result.pairs:
        gain, runs = by_cluster.get(cluster := cluster_of[pair.new.key], (0, 0))
        by_cluster[cluster] = Change(gain + pair.change, runs + pair.runs)
    result.by_cluster, changes = list(by_cluster.values()), [change.gain for change in by_cluster.values()]
    result.clusters, result.p_value = len(changes), sign_flip_p(changes)
    # ALPHA is the significance level.
    if result.p_value < ALPHA:
        result.verdict = "better" if sum(changes) > 0 else "worse"
    elif result.pairs:
        result.needed = _estimate_evidence_needed(result.pairs, changes)
    return result


def _why_not_comparable(pair: Pair, base: Run, new: Run) -> Unlike | None:
    if is_edited(pair, base, new):
        return "edited"
    if not pair.runs:
        return "unjudged"
    left_out_of_one = pair.base.checks_with("skipped") ^ pair.new.checks_with("skipped")
    # Two stages (sets of checks, such as `commit` and `pr`) are comparable if they skipped the same checks. The
    # sign-off is ignored, because it is not part of an attempt's outcome.
    if base.info.stage != new.info.stage and left_out_of_one - {SIGN_OFF}:
        return "other_checks"
    return None if judged_alike(pair, base, new) else "other_judge"


def judged_alike(pair: Pair, base: Run, new: Run) -> bool:
    """Return whether the same judge and prompt scored the case in both runs, or one of them used no judge."""
    if not (_was_scored_by_judge_model(pair.base) and _was_scored_by_judge_model(pair.new)):
        return True
    versions = pair.base.judged_by, pair.new.judged_by
    judges = {judge and (judge.name, judge.prompt) for judge in (base.info.judge, new.info.judge)}
    return len(judges) == 1 and not (all(versions) and versions[0] != versions[1])


def is_edited(pair: Pair, base: Run, new: Run) -> bool:
    """Return whether the case's definition changed between the runs."""
    if pair.base.fingerprint and pair.new.fingerprint:
        return pair.base.fingerprint != pair.new.fingerprint
    # A file from another tool has only the inputs to go by.
    old, now = base.load(pair.base).runs, new.load(pair.new).runs
    return bool(old and now) and any(a.input != b.input for a, b in zip(old[0].turns, now[0].turns, strict=False))


def _was_scored_by_judge_model(case: CaseResult) -> bool:
    return bool(case.judged_by) or "rubric" in case.checks_with("pass", "fail")


def _estimate_evidence_needed(pairs: list[Pair], changes: list[int]) -> EvidenceNeeded:
    runs = sum(pair.runs for pair in pairs)
    totals_are_equal = sum(changes) == 0
    # This is the additional evidence needed, as a multiple of what there is.
    extra = max(0.0, evidence_needed(changes, runs) - 1)
    # The estimate is approximate and may be zero for a change that is not significant, so at least a quarter more is
    # asked for.
    if not totals_are_equal:
        extra = max(extra, 0.25)
    # Where repeated attempts have always agreed, more attempts would only say the same again.
    steady = all(p.runs >= COLLAPSE_RUNS and len(set(judged(p.base))) == len(set(judged(p.new))) == 1 for p in pairs)
    # With fewer than FEWEST_CHANGES clusters the test can never be significant, however often each case runs.
    more_runs = None if steady or len(changes) < FEWEST_CHANGES else ceil(extra * runs / len(pairs))
    return EvidenceNeeded(more_runs, max(ceil(extra * len(pairs)), FEWEST_CHANGES - len(changes)), totals_are_equal)
