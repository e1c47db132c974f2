"""Two runs, paired case by case."""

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
    base: CaseResult
    new: CaseResult

    @property
    def runs(self) -> int:
        """Equally many from each side are tested: otherwise luck is lopsided, and the test is not exact."""
        return min(len(judged(self.base)), len(judged(self.new)))

    @property
    def change(self) -> int:
        runs = self.runs
        return sum(judged(self.new)[:runs]) - sum(judged(self.base)[:runs])

    @property
    def shift(self) -> float:
        """The change in pass rate, over all judged runs."""
        base, new = count(self.base), count(self.new)
        return new.passes / new.runs - base.passes / base.runs

    @property
    def collapsed(self) -> bool:
        return self.shift == -1 and self.runs >= COLLAPSE_RUNS and "pass" not in self.new.rerun_outcomes

    @property
    def broken(self) -> bool:
        return self.collapsed or (self.base.status in ("pass", "pending") and self.new.status == "fail")

    @property
    def fixed(self) -> bool:
        return self.base.status == "fail" and self.new.status in ("pass", "pending")


@dataclass(frozen=True, slots=True)
class Needed:
    """About what would settle a comparison: either of these."""

    more_runs: int | None  # of each case; None when repeats cannot help
    more_cases: int
    level: bool  # the totals are equal, so the figures are for a change of SMALL_CHANGE


@dataclass(slots=True)
class Comparison:
    base: Run
    new: Run
    verdict: Literal["better", "worse", "no_evidence"] = "no_evidence"
    p_value: float = 1.0
    pairs: list[Pair] = field(default_factory=list)  # those in the test, the largest drop first
    clusters: int = 0
    added: list[CaseResult] = field(default_factory=list)
    removed: list[CaseResult] = field(default_factory=list)
    unlike: dict[Unlike, list[Pair]] = field(default_factory=dict)
    needed: Needed | None = None
    by_cluster: list[Change] = field(default_factory=list)

    @property
    def collapsed(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.collapsed]

    @property
    def broken(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.broken]

    @property
    def fixed(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.fixed]

    def name(self, case: CaseResult) -> str:
        """Its id, with the suite if another case has the same."""
        suites = {other.suite for run in (self.base, self.new) for other in run.by_id.get(case.id, ())}
        return case.id if len(suites) == 1 else f"{case.suite}:{case.id}"


def compare(base: Run, new: Run) -> Comparison:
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
    result.by_cluster, changes = list(by_cluster.values()), [own.gain for own in by_cluster.values()]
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
    if base.info.stage != new.info.stage and left_out_of_one - {SIGN_OFF}:  # `outcomes` leaves the sign-off out
        return "other_checks"
    return None if judged_alike(pair, base, new) else "other_judge"


def judged_alike(pair: Pair, base: Run, new: Run) -> bool:
    if not (_met_judge(pair.base) and _met_judge(pair.new)):
        return True
    versions = pair.base.judged_by, pair.new.judged_by
    judges = {judge and (judge.name, judge.prompt) for judge in (base.info.judge, new.info.judge)}
    return len(judges) == 1 and not (all(versions) and versions[0] != versions[1])


def is_edited(pair: Pair, base: Run, new: Run) -> bool:
    if pair.base.fingerprint and pair.new.fingerprint:
        return pair.base.fingerprint != pair.new.fingerprint
    # A file from another tool has only the inputs to go by.
    old, now = base.load(pair.base).runs, new.load(pair.new).runs
    return bool(old and now) and any(a.input != b.input for a, b in zip(old[0].turns, now[0].turns, strict=False))


def _met_judge(case: CaseResult) -> bool:
    return bool(case.judged_by) or "rubric" in case.checks_with("pass", "fail")


def _needed(pairs: list[Pair], changes: list[int]) -> Needed:
    runs = sum(pair.runs for pair in pairs)
    level = sum(changes) == 0
    extra = max(0.0, evidence_needed(changes, runs) - 1)
    if not level:  # the approximation must not claim that an unsettled change is settled
        extra = max(extra, 0.25)
    # Where repeats have always agreed, more of them would only say the same again.
    steady = all(p.runs >= COLLAPSE_RUNS and len(set(judged(p.base))) == len(set(judged(p.new))) == 1 for p in pairs)
    more_runs = None if steady or len(changes) < FEWEST_CHANGES else ceil(extra * runs / len(pairs))
    return Needed(more_runs, max(ceil(extra * len(pairs)), FEWEST_CHANGES - len(changes)), level)
