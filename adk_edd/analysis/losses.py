"""Comparing one case with its baseline check by check, so that an old failure cannot hide a new one.

An attempt is one execution of one test case, and the stored field `CaseResult.runs` holds a case's attempts. A check is
one condition on a conversation, such as `called`, and a ban is a check that forbids something. A check is undecided
when code cannot settle it and no judge model was asked.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adk_edd.checks.judge.grounded import Grounded
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.scoring import COMPLETES, NEEDS_MOCK, SIGN_OFF
from adk_edd.model.run import Attempt, CaseResult, EarlierResults
from adk_edd.model.verdict import Status, Verdict
from adk_edd.stats.cases import judged
from adk_edd.stats.sequential import Tally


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
    """A case or a check that passed in the baseline, and failed in the new run or had only errors there."""

    check: CheckId | None  # None stands for the whole case.
    statuses: Sequence[Status]  # This holds the status in each attempt, and then in each rerun.
    baseline: Tally
    is_forbidden: bool = False  # It is a ban or a new write, so one failure is enough.

    @property
    def now(self) -> Tally:
        """The passes and failures in the new run, with its reruns."""
        return tally_of(self.statuses)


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
        """Return what may have got worse. The sequential test decides which of these are more than luck."""
        before, attempts = judged(self._base), len(self._new.outcomes) or 1
        if not before:
            return []
        baseline, found = Tally(sum(before), before.count(False)), []
        # A case that failed now and then in the baseline is suspect only if it has no pass at all now.
        if all(before) or (baseline.passes > baseline.failures and not any(judged(self._new))):
            found.append(Loss(None, self._case_statuses(), baseline))
        if self._before:
            # A ban counts even if only a rerun shows it.
            bans = (check for run in self._now for check in run if check.name in self._new.bans)
            guarded = filter(self._is_guarded, dict.fromkeys([*self._checks, *bans]))
            found += [self._loss(check, [run.get(check, "skipped") for run in self._now]) for check in guarded]
            found += [*self._lost_parts(), *self._new_writes()]
        return [
            loss
            for loss in found
            if "fail" in (first := loss.statuses[:attempts])
            or ("error" in first and "pass" not in first)
            or (loss.is_forbidden and "fail" in loss.statuses)
        ]

    def tallies(self) -> Iterator[tuple[CheckId, Tally, Tally]]:
        """Yield each check with its results in the baseline, and in the new run without its reruns."""
        first = self._now[: len(self._new.runs)]
        for check in self._checks:
            if check.name != COMPLETES:
                yield check, tally_of(run.get(check) for run in self._before), tally_of(run.get(check) for run in first)

    def in_earlier_runs(self, check: CheckId | None, earlier: EarlierResults) -> Tally:
        """Return the results of the case, or of one check, in the kept runs from before the baseline."""
        if check is None:
            return Tally(earlier.attempts - earlier.failures, earlier.failures)
        # Earlier failures are counted by the check's name, so they may belong to another check or part of that name.
        namesakes = sum(other.name == check.name for other in self._checks)
        if (failures := earlier.by_check.get(check.name, 0)) and (check.part or namesakes > 1):
            return Tally()
        return Tally(earlier.attempts - failures, failures)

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

    def _loss(self, check: CheckId, statuses: list[Status]) -> Loss:
        return Loss(check, statuses, Tally(len(judged(self._base))), is_forbidden=check.name in self._new.bans)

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
                    yield self._loss(check._replace(part=part), statuses)

    def _new_writes(self) -> Iterator[Loss]:
        """Yield a loss for each unexpected write that the baseline did not make."""
        attempts = [*self._new.runs, *self._new.reruns]
        for tool, expected in self._new.expected_writes.items():
            allowed = max(expected, *(calls_by_tool(attempt)[tool] for attempt in self._base.runs))
            statuses: list[Status] = [
                attempt.status if attempt.status == "error" or calls_by_tool(attempt)[tool] > allowed else "pass"
                for attempt in attempts
            ]
            if "fail" in statuses:
                yield Loss(CheckId("no new write", part=tool), statuses, Tally(len(self._before)), is_forbidden=True)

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


def calls_by_tool(attempt: Attempt) -> Counter[str]:
    """Count how often the attempt called each tool or workflow node."""
    return Counter(call.name for turn in attempt.turns for call in (*turn.calls, *turn.nodes))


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


def tally_of(statuses: Iterable[Status | None]) -> Tally:
    """Count the passes and the failures among these statuses."""
    listed = list(statuses)
    return Tally(listed.count("pass"), listed.count("fail"))
