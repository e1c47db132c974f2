"""What a case had in the baseline and has not shown since: a pass of the whole, or of one check."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.scoring import COMPLETES, SIGN_OFF
from adk_edd.core.result import Attempt, CaseResult
from adk_edd.core.verdict import Status, Verdict
from adk_edd.runner.comparison import COLLAPSE_RUNS
from adk_edd.stats.cases import judged


class CheckId(NamedTuple):
    name: str
    turn: int | None = None
    nth: int = 0  # among the checks of that name and turn
    criterion: tuple[str, int | None] | None = None  # of a rubric, with its turn

    def __str__(self) -> str:
        where = [f"turn {self.turn + 1}"] if self.turn else []
        where += [f"number {self.nth + 1}"] if self.nth else []
        where += [self.criterion[0]] if self.criterion else []
        return f"{self.name} ({', '.join(where)})" if where else self.name


@dataclass(frozen=True, slots=True)
class Loss:
    check: CheckId | None  # None is the whole case
    statuses: Sequence[Status]  # of each run, and then of each rerun

    @property
    def cleared(self) -> bool:
        return "pass" in self.statuses

    @property
    def confirmed(self) -> bool:
        return not self.cleared and self.statuses.count("fail") >= COLLAPSE_RUNS


class Checks:
    """One unedited case, check by check, in the baseline and now. Both results must hold their traces."""

    def __init__(self, base: CaseResult, new: CaseResult, *, same_judge: bool) -> None:
        self._base, self._new, self._same_judge = base, new, same_judge
        ids = (check for attempt in (*base.runs, *new.runs, *new.reruns) for check, _ in _numbered(attempt))
        doubled = {(check.name, check.turn) for check in ids if check.nth}
        self._before, self._now, self._extra = (
            [_statuses(attempt, doubled) for attempt in attempts] for attempts in (base.runs, new.runs, new.reruns)
        )
        broken_off = (verdict for attempt in base.runs if attempt.error is not None for verdict in attempt.checks)
        self._unclear = doubled & {(verdict.name, verdict.turn) for verdict in broken_off}
        self._checks = list(dict.fromkeys(check for run in self._now for check in run))

    def losses(self) -> list[Loss]:
        """Those with no pass in the case's own runs. A rerun may have cleared them."""
        before, own = judged(self._base), len(self._new.outcomes) or 1
        if not before:
            return []
        found = [Loss(None, self._of_the_whole())] if all(before) else []
        if self._before:
            runs = [*self._now, *self._extra]
            found += [Loss(c, [run.get(c, "skipped") for run in runs]) for c in self._checks if self._is_guarded(c)]
        return [loss for loss in found if (seen := {*loss.statuses[:own]}) & {"fail", "error"} and "pass" not in seen]

    def fails_without_precedent(self) -> bool:
        """Whether a check that the baseline did not judge alike has failed and never passed."""
        now = ((check, _seen(check, [*self._now, *self._extra])) for check in self._checks)
        return any("fail" in seen and "pass" not in seen and not self._is_known(check) for check, seen in now)

    def has_an_unjudged_check(self) -> bool:
        """The case's status does not show this, since a failure outweighs an error."""
        return any(_seen(check, [*self._now, *self._extra]) - {"skipped"} == {"error"} for check in self._checks)

    def _of_the_whole(self) -> list[Status]:
        statuses = [*(self._new.outcomes or (self._new.status,)), *self._new.rerun_outcomes]
        for index, run in enumerate([*self._now, *self._extra]):
            failed = [check for check, status in run.items() if status == "fail"]
            if failed and not any(map(self._is_known, failed)):
                statuses[index] = "skipped"
        return statuses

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
        return bool(judged(self._base)) and not left_out and (self._same_judge or check.name != Rubric.name)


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
        # A run that ended early lists only the bans that it broke, so its place does not say which of two it was.
        if not (ended_early and (check.name, check.turn) in doubled):
            found[check] = verdict.status
        for rated in verdict.criteria:
            met = rated.score >= rated.threshold
            found[check._replace(criterion=(rated.criterion, rated.turn))] = "pass" if met else "fail"
    return found
