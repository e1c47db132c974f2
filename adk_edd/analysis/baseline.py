"""The gate of `--baseline`, which lets a run pass if it is no worse than an earlier one.

Each case is compared check by check, so an old failure cannot hide a new one. A check that lost its pass is rerun
before it counts as a regression.

The baseline is that earlier run, and the gate is the rule that decides whether the new run passes. An attempt is one
execution of one test case, and a run is one invocation of the tool over many cases. The stored field `CaseResult.runs`
holds a case's attempts. A check is one condition on a conversation, such as `called`. A sign-off is a person's approval
of a conversation, which is stored as a label. A check is undecided when code cannot settle it and no judge model was
asked.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from adk_edd.analysis.comparison import COLLAPSE_RUNS, Comparison, Pair, is_edited, judged_alike
from adk_edd.checks.judge.grounded import Grounded
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.scoring import COMPLETES, NEEDS_MOCK, SIGN_OFF, UNDECIDED
from adk_edd.model.run import EXIT_CODES, Attempt, CaseResult, Run
from adk_edd.model.verdict import Status, Verdict
from adk_edd.stats.cases import judged


class CheckId(NamedTuple):
    """Identifies one check of a case, or one part of a check, across attempts and runs."""

    name: str
    turn: int | None = None
    nth: int = 0  # This tells apart checks of the same name and turn.
    criterion: tuple[str, int | None] | None = None  # This is one criterion of a rubric, with its turn.
    part: str = ""  # This is one turn of a mean, or one item of a list.

    def __str__(self) -> str:
        where = [f"turn {self.turn + 1}"] if self.turn else []
        where += [f"number {self.nth + 1}"] if self.nth else []
        where += [self.criterion[0]] if self.criterion else []
        where += [self.part] if self.part else []
        return f"{self.name} ({', '.join(where)})" if where else self.name


@dataclass(frozen=True, slots=True)
class Loss:
    """A check that never failed in the baseline, and has no pass in the new run's first attempts."""

    check: CheckId | None  # None stands for the whole case.
    statuses: Sequence[Status]  # This holds the status in each attempt, and then in each rerun.

    @property
    def cleared(self) -> bool:
        """Whether a rerun passed, which shows that the failure was not consistent."""
        return "pass" in self.statuses

    @property
    def confirmed(self) -> bool:
        """Whether it never passed, and failed often enough to count as a regression."""
        return not self.cleared and self.statuses.count("fail") >= COLLAPSE_RUNS


class CheckComparison:
    """Compares one unedited case with its baseline, check by check. Both results must hold their traces."""

    def __init__(self, base: CaseResult, new: CaseResult, *, same_judge: bool) -> None:
        self._base, self._new, self._same_judge = base, new, same_judge
        ids = (check for attempt in (*base.runs, *new.runs, *new.reruns) for check, _ in _numbered(attempt))
        self._doubled = doubled = {(check.name, check.turn) for check in ids if check.nth}
        self._before = [_statuses(attempt, doubled) for attempt in base.runs]
        self._now = [_statuses(attempt, doubled) for attempt in (*new.runs, *new.reruns)]
        broken_off = (verdict for attempt in base.runs if attempt.error is not None for verdict in attempt.checks)
        self._unclear = doubled & {(verdict.name, verdict.turn) for verdict in broken_off}
        self._checks = list(dict.fromkeys(check for run in self._now[: len(new.runs)] for check in run))

    def losses(self) -> list[Loss]:
        """Return the checks that lost their pass. A rerun may since have cleared them."""
        before, attempts = judged(self._base), len(self._new.outcomes) or 1
        if not before:
            return []
        found = [Loss(None, self._case_statuses())] if all(before) else []
        if self._before:
            found += [
                Loss(c, [run.get(c, "skipped") for run in self._now]) for c in self._checks if self._is_guarded(c)
            ]
            found += self._lost_parts()
            found += () if all(before) else self._new_writes()
        return [
            loss for loss in found if (seen := {*loss.statuses[:attempts]}) & {"fail", "error"} and "pass" not in seen
        ]

    def fails_without_precedent(self) -> bool:
        """Return whether a check always fails now, and the baseline has no comparable verdict on it."""
        now = ((check, _seen(check, self._now)) for check in self._checks)
        return any("fail" in seen and "pass" not in seen and not self._is_known(check) for check, seen in now)

    def lost_a_verdict(self) -> bool:
        """Return whether a check that passed in the baseline without a judge is now undecided in every attempt."""
        attempts = self._new.runs
        if attempts and all(any(verdict.name == NEEDS_MOCK for verdict in run.checks) for run in attempts):
            return self._base.status == "pass"
        undecided = [{check for check, verdict in _numbered(run) if verdict.undecided} for run in attempts]
        passed = [
            {check for check, verdict in _numbered(run) if verdict.status == "pass" and not verdict.model}
            for run in self._base.runs
        ]
        return bool(undecided and passed and set.intersection(*undecided, *passed))

    def has_an_unjudged_check(self) -> bool:
        """Return whether some check only ever errored. The case's status hides that if another check failed."""
        unjudged = any(_seen(check, self._now) - {"skipped"} == {"error"} for check in self._checks)
        return unjudged and not self.is_blocked_as_before()

    def is_blocked_as_before(self) -> bool:
        """Return whether all the case's errors come from a provider's filter that blocked the baseline too."""
        before = {(verdict.name, verdict.kind, verdict.subject) for run in self._base.runs for verdict in run.checks}
        errors = [
            verdict.kind == "blocked" and (verdict.name, verdict.kind, verdict.subject) in before
            for run in self._new.runs
            for verdict in run.checks
            if verdict.status == "error"
        ]
        return bool(errors) and all(errors)

    def _case_statuses(self) -> list[Status]:
        statuses = [*(self._new.outcomes or (self._new.status,)), *self._new.rerun_outcomes]
        for index, run in enumerate(self._now):
            failed = [check for check, status in run.items() if status == "fail"]
            if failed and not any(map(self._is_known, failed)):
                statuses[index] = "skipped"
        return statuses

    def _lost_parts(self) -> Iterator[Loss]:
        """Yield a loss for each part that never failed in the baseline, of a check that did fail there."""
        before = [self._verdicts(attempt) for attempt in self._base.runs]
        now = [self._verdicts(attempt) for attempt in (*self._new.runs, *self._new.reruns)]
        for check in self._checks:
            old = [run[check] for run in before if check in run]
            failed = [parts for status, parts in old if status == "fail"]
            other_judge = not self._same_judge and check.name in self._new.adk_judged
            # A failure that was stored without its parts may be of any of them.
            if not failed or not all(failed) or other_judge or (check.name, check.turn) in self._unclear:
                continue
            held = dict.fromkeys(part for _, parts in old for part, status in parts.items() if status == "pass")
            for part in (part for part in held if all(parts.get(part) != "fail" for _, parts in old)):
                # A part that is low within the check's threshold is no failure.
                seen = (run.get(check, ("skipped", {})) for run in now)
                statuses = [parts.get(part, "skipped") if status == "fail" else status for status, parts in seen]
                if "fail" in statuses:
                    yield Loss(check._replace(part=part), statuses)

    def _new_writes(self) -> Iterator[Loss]:
        """Yield a loss for each unexpected write that the baseline did not make. An old failure would hide it."""
        attempts = [*self._new.runs, *self._new.reruns]
        for tool, expected in self._new.expected_writes.items():
            allowed = max(expected, *(_times_called(tool, attempt) for attempt in self._base.runs))
            statuses: list[Status] = [
                attempt.status if attempt.status == "error" or _times_called(tool, attempt) > allowed else "pass"
                for attempt in attempts
            ]
            if "fail" in statuses:
                yield Loss(CheckId("no new write", part=tool), statuses)

    def _verdicts(self, attempt: Attempt) -> dict[CheckId, tuple[Status, dict[str, Status]]]:
        return {
            check: (verdict.status, _parts(verdict, attempt))
            for check, verdict in _numbered(attempt)
            if attempt.error is None or (check.name, check.turn) not in self._doubled
        }

    def _is_guarded(self, check: CheckId) -> bool:
        return self._is_known(check) and "fail" not in _seen(check, self._before)

    def _is_known(self, check: CheckId) -> bool:
        """Whether the baseline says anything of this check that still holds."""
        if "fail" in _seen(check, self._before):
            return True
        if (check.name, check.turn) in self._unclear:
            return False
        whole = _seen(check._replace(criterion=None), self._before)
        left_out = bool(whole) and not whole & {"pass", "fail"}
        return (
            bool(judged(self._base))
            and not left_out
            and (self._same_judge or check.name not in (Rubric.name, Grounded.name))
        )


def _times_called(tool: str, attempt: Attempt) -> int:
    return sum(call.name == tool for turn in attempt.turns for call in (*turn.calls, *turn.nodes))


def _parts(verdict: Verdict, attempt: Attempt) -> dict[str, Status]:
    held = {f"item {number}": met for number, met in enumerate(verdict.parts, 1)}
    if verdict.threshold is not None:
        turn = "turn" if len(verdict.turn_scores) == len(attempt.turns) else "scored turn"
        scores = enumerate(verdict.turn_scores, 1)
        held |= {f"{turn} {number}": score >= verdict.threshold for number, score in scores if score is not None}
    # Half a conversation can show that something forbidden happened, but not that it never would.
    return {part: "pass" if met else "fail" for part, met in held.items() if not met or attempt.error is None}


def _seen(check: CheckId, runs: Iterable[dict[CheckId, Status]]) -> set[Status]:
    return {run[check] for run in runs if check in run}


def _numbered(attempt: Attempt) -> Iterator[tuple[CheckId, Verdict]]:
    so_far: Counter[tuple[str, int | None]] = Counter()
    for verdict in attempt.checks:
        if verdict.name != SIGN_OFF:
            yield CheckId(verdict.name, verdict.turn, so_far[verdict.name, verdict.turn]), verdict
            so_far[verdict.name, verdict.turn] += 1


def _statuses(attempt: Attempt, doubled: set[tuple[str, int | None]]) -> dict[CheckId, Status]:
    ended_early = attempt.error is not None
    found: dict[CheckId, Status] = {} if ended_early else {CheckId(COMPLETES): "pass"}
    for check, verdict in _numbered(attempt):
        # An attempt that ended early lists only the prohibitions that it broke, so a verdict's position cannot tell two
        # checks of one name apart.
        if not (ended_early and (check.name, check.turn) in doubled):
            found[check] = verdict.status
        for rated in verdict.criteria:
            met = rated.score >= rated.threshold
            found[check._replace(criterion=(rated.criterion, rated.turn))] = "pass" if met else "fail"
    return found


class Suspect(NamedTuple):
    """A case that may have regressed, with the checks that it lost."""

    pair: Pair
    losses: list[Loss]

    @property
    def is_whole(self) -> bool:
        """Whether the whole case went from passing to not passing, rather than one of its checks."""
        return self.losses[0].check is None


@dataclass(frozen=True, slots=True)
class Gate:
    """The decision on a run against its baseline, with the cases sorted by what happened to them."""

    comparison: Comparison
    must_pass: list[CaseResult] = field(default_factory=list)  # These cases are new or edited, and fail.
    # A reviewer newly rejected these, which the statistical test ignores.
    rejected: list[CaseResult] = field(default_factory=list)
    # These cases regressed: a check failed often enough, and never passed.
    lost: list[Suspect] = field(default_factory=list)
    unsettled: list[Suspect] = field(default_factory=list)  # These have no pass, but too few failures to be sure.
    cleared: list[Suspect] = field(default_factory=list)  # These passed on a rerun.
    unexplained: list[CaseResult] = field(default_factory=list)  # These fail, and the baseline has nothing comparable.
    half_judged: list[CaseResult] = field(default_factory=list)  # These fail one check, while another has only errors.
    # In these cases, a check that passed before now has no verdict.
    undecided: list[CaseResult] = field(default_factory=list)
    # A provider's filter blocks these, as in the baseline.
    blocked_before: list[CaseResult] = field(default_factory=list)
    # These cases failed in the baseline too, and are let through.
    old_failures: list[CaseResult] = field(default_factory=list)

    @property
    def held_back(self) -> list[CaseResult]:
        """The cases that were skipped because a lower tier failed, in a run without --keep-going."""
        return [case for case in self.comparison.new.cases if case.skip == "gate"]

    @property
    def let_through(self) -> set[tuple[str, str]]:
        """The keys of the cases that do not pass, and are excused because the baseline had the same result."""
        doubted = {case.key for case in self.undecided}
        return {case.key for case in (*self.old_failures, *self.blocked_before)} - doubted

    @property
    def status(self) -> Status:
        """The run's status under the gate. Failures that the baseline had too are let through."""
        run = self.comparison.new
        summary = run.summary
        if self.comparison.verdict == "worse" or self.must_pass or self.rejected or self.lost:
            return "fail"
        doubtful = self.unsettled or self.unexplained or self.half_judged or self.undecided or self.held_back
        if summary["error"] > len(self.blocked_before) or run.problems or doubtful:
            return "error"
        # A failure that is let through may hide a sign-off that still waits.
        if summary["pending"] or any(SIGN_OFF in case.checks_with("pending") for case in run.cases):
            return "pending"
        return "pass" if summary["pass"] or summary["fail"] else "error" if summary["error"] else "skipped"

    @property
    def exit_code(self) -> int:
        """The command line's exit code under the gate."""
        return EXIT_CODES[self.status]


def gate(comparison: Comparison) -> Gate:
    """Sort the cases of a comparison into the gate's lists."""
    fresh = [*comparison.added, *(pair.new for pair in comparison.unlike.get("edited", ()))]
    result = Gate(comparison, [case for case in fresh if case.status == "fail"])
    untested = [pair for why, pairs in comparison.unlike.items() if why != "edited" for pair in pairs]
    for pairs, tested in ((comparison.pairs, True), (untested, False)):
        for pair in pairs:
            if _rejections(pair.new) - _rejections(pair.base):
                result.rejected.append(pair.new)
            elif pair.new.has_a_bad_run or pair.new.status == "fail":
                _sort_into(result, pair, tested=tested)
            if _may_have_lost_a_verdict(pair.new) and _checks_of(pair, comparison).lost_a_verdict():
                result.undecided.append(pair.new)
    return result


def wants_a_rerun(baseline: Run) -> Callable[[Run, CaseResult], bool]:
    """Return a function that says whether a case should run again, because it lost a pass that the baseline had."""
    before = {case.key: case for case in baseline.cases}

    def wants(run: Run, case: CaseResult) -> bool:
        if (old := before.get(case.key)) is None or is_edited(pair := Pair(old, case), baseline, run):
            return False
        checks = CheckComparison(baseline.load(old), case, same_judge=judged_alike(pair, baseline, run))
        return not all(loss.cleared for loss in checks.losses())

    return wants


def _may_have_lost_a_verdict(case: CaseResult) -> bool:
    return case.skip == NEEDS_MOCK or UNDECIDED in case.checks_with("skipped")


def _checks_of(pair: Pair, comparison: Comparison) -> CheckComparison:
    base, new = comparison.base, comparison.new
    return CheckComparison(base.load(pair.base), new.load(pair.new), same_judge=judged_alike(pair, base, new))


def _sort_into(result: Gate, pair: Pair, *, tested: bool) -> None:
    checks = _checks_of(pair, result.comparison)
    losses = checks.losses()
    if confirmed := [loss for loss in losses if loss.confirmed]:
        result.lost.append(Suspect(pair, confirmed))
        return
    if still_open := [loss for loss in losses if not loss.cleared]:
        result.unsettled.append(Suspect(pair, still_open))
        return
    if losses:
        result.cleared.append(Suspect(pair, losses))
    if pair.new.status == "error" and checks.is_blocked_as_before():
        result.blocked_before.append(pair.new)
    if pair.new.status != "fail":
        return
    if checks.fails_without_precedent() or not (tested or pair.base.status == "fail"):
        result.unexplained.append(pair.new)
    elif checks.has_an_unjudged_check():
        result.half_judged.append(pair.new)
    elif pair.base.status == "fail":
        result.old_failures.append(pair.new)


def _rejections(case: CaseResult) -> set[str]:
    """Return the hashes of the case's conversations that a reviewer rejected."""
    without_tally = case.status == "fail" and set(case.outcomes) == {"pass"}  # A file from another tool has no tally.
    is_rejected = SIGN_OFF in case.checks_with("fail") if case.tally else without_tally
    return set(case.rejected or [case.content]) if is_rejected else set()
