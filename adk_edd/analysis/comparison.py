"""Comparing two runs case by case, with a paired test of whether the difference is more than luck."""

from dataclasses import dataclass, field
from math import ceil
from typing import Literal

from adk_edd.checks.scoring import SIGN_OFF
from adk_edd.model.run import CaseResult, Run
from adk_edd.stats.cases import Key, clusters, count, judged
from adk_edd.stats.significance import ALPHA, FEWEST_CHANGES, Change, evidence_needed, sign_flip_p

COLLAPSE_RUNS = 3
Unlike = Literal["edited", "other_judge", "other_checks", "unjudged"]


@dataclass(frozen=True, slots=True)
class Pair:
    """The results of one case in the base run and in the new run."""

    base: CaseResult
    new: CaseResult

    @property
    def runs(self) -> int:
        """How many attempts of each side are compared. The test is exact only if the numbers are equal."""
        return min(len(judged(self.base)), len(judged(self.new)))

    @property
    def change(self) -> int:
        """The change in the number of passes, over the attempts that are compared."""
        runs = self.runs
        return sum(judged(self.new)[:runs]) - sum(judged(self.base)[:runs])

    @property
    def shift(self) -> float:
        """The change in pass rate, over all judged runs."""
        base, new = count(self.base), count(self.new)
        return new.passes / new.runs - base.passes / base.runs

    @property
    def collapsed(self) -> bool:
        """Whether the case always passed before and always fails now, over enough attempts to be sure."""
        return self.shift == -1 and self.runs >= COLLAPSE_RUNS and "pass" not in self.new.rerun_outcomes

    @property
    def broken(self) -> bool:
        """Whether the case passed before and fails now."""
        return self.collapsed or (self.base.status in ("pass", "pending") and self.new.status == "fail")

    @property
    def fixed(self) -> bool:
        """Whether the case failed before and passes now."""
        return self.base.status == "fail" and self.new.status in ("pass", "pending")


@dataclass(frozen=True, slots=True)
class EvidenceNeeded:
    """Roughly how much more evidence would settle a comparison: more attempts of each case, or more cases."""

    more_runs: int | None  # This is None when more attempts cannot help.
    more_cases: int
    level: bool  # The totals are equal, so the figures are for a change of SMALL_CHANGE.


@dataclass(slots=True)
class Comparison:
    """The outcome of comparing two runs. Cases that cannot be paired are in `added`, `removed` and `unlike`."""

    base: Run
    new: Run
    verdict: Literal["better", "worse", "no_evidence"] = "no_evidence"
    p_value: float = 1.0
    pairs: list[Pair] = field(default_factory=list)  # These pairs are in the test, and the largest drop comes first.
    clusters: int = 0
    added: list[CaseResult] = field(default_factory=list)
    removed: list[CaseResult] = field(default_factory=list)
    unlike: dict[Unlike, list[Pair]] = field(default_factory=dict)
    needed: EvidenceNeeded | None = None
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
        elif why := _unlike(pair := Pair(old, case), base, new):
            result.unlike.setdefault(why, []).append(pair)
        else:
            result.pairs.append(pair)
    result.removed = list(before.values())
    result.pairs.sort(key=lambda pair: pair.shift)

    cluster_of = clusters(new.cases)
    by_cluster: dict[Key, Change] = {}
    for pair in result.pairs:
        gain, runs = by_cluster.get(cluster := cluster_of[pair.new.key], (0, 0))
        by_cluster[cluster] = Change(gain + pair.change, runs + pair.runs)
    result.by_cluster, changes = list(by_cluster.values()), [change.gain for change in by_cluster.values()]
    result.clusters, result.p_value = len(changes), sign_flip_p(changes)
    if result.p_value < ALPHA:
        result.verdict = "better" if sum(changes) > 0 else "worse"
    elif result.pairs:
        result.needed = _needed(result.pairs, changes)
    return result


def _unlike(pair: Pair, base: Run, new: Run) -> Unlike | None:
    if is_edited(pair, base, new):
        return "edited"
    if not pair.runs:
        return "unjudged"
    left_out_of_one = pair.base.checks_with("skipped") ^ pair.new.checks_with("skipped")
    if base.info.stage != new.info.stage and left_out_of_one - {SIGN_OFF}:  # The sign-off is not part of `outcomes`.
        return "other_checks"
    return None if judged_alike(pair, base, new) else "other_judge"


def judged_alike(pair: Pair, base: Run, new: Run) -> bool:
    """Return whether the same judge and prompt scored the case in both runs, or one of them used no judge."""
    if not (_met_judge(pair.base) and _met_judge(pair.new)):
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


def _met_judge(case: CaseResult) -> bool:
    return bool(case.judged_by) or "rubric" in case.checks_with("pass", "fail")


def _needed(pairs: list[Pair], changes: list[int]) -> EvidenceNeeded:
    runs = sum(pair.runs for pair in pairs)
    level = sum(changes) == 0
    extra = max(0.0, evidence_needed(changes, runs) - 1)
    if not level:  # The approximation must not claim that an unsettled change is settled.
        extra = max(extra, 0.25)
    # Where repeats have always agreed, more of them would only say the same again.
    steady = all(p.runs >= COLLAPSE_RUNS and len(set(judged(p.base))) == len(set(judged(p.new))) == 1 for p in pairs)
    more_runs = None if steady or len(changes) < FEWEST_CHANGES else ceil(extra * runs / len(pairs))
    return EvidenceNeeded(more_runs, max(ceil(extra * len(pairs)), FEWEST_CHANGES - len(changes)), level)
