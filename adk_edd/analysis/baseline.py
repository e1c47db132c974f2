"""The gate of `--baseline`, which lets a run pass if it is no worse than an earlier one.

Each case is compared check by check, so an old failure cannot hide a new one. A case or check that failed counts as a
regression only if the sequential test finds that it fell. A broken ban or a new write counts at once.

The baseline is that earlier run, and the gate is the rule that decides whether the new run passes. A check is one
condition on a conversation, such as `called`. A sign-off is a person's approval of a conversation, which is stored as a
label. A check is undecided when code cannot settle it and no judge model was asked.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from adk_edd.analysis.comparison import Comparison, Pair
from adk_edd.analysis.losses import Loss
from adk_edd.analysis.suspects import Evidence
from adk_edd.analysis.tokens import TokenChange, token_change
from adk_edd.checks.scoring import NEEDS_MOCK, SIGN_OFF, UNDECIDED
from adk_edd.model.run import EXIT_CODES, CaseResult
from adk_edd.model.verdict import Status
from adk_edd.stats.sequential import Finding


class Suspect(NamedTuple):
    """A case that may have regressed, with the checks that it lost."""

    pair: Pair
    losses: list[Loss]

    @property
    def is_whole(self) -> bool:
        """Whether the whole case went from passing to not passing, rather than one of its checks."""
        return self.losses[0].check is None


@dataclass(frozen=True)
class Gate:
    """The decision on a run against its baseline, with the cases sorted by what happened to them."""

    comparison: Comparison
    must_pass: list[CaseResult] = field(default_factory=list)  # These cases are new or edited, and fail.
    # A reviewer newly rejected these, which the statistical test ignores.
    rejected: list[CaseResult] = field(default_factory=list)
    # These cases regressed: the evidence of a fall is enough, or they did something forbidden.
    lost: list[Suspect] = field(default_factory=list)
    unsettled: list[Suspect] = field(default_factory=list)  # These need more reruns than could be made.
    # These mostly fail, but the suite is so flaky that an unchanged case might. They are listed, and let through.
    inconclusive: list[Suspect] = field(default_factory=list)
    cleared: list[Suspect] = field(default_factory=list)  # Their reruns show that the failure may be luck.
    unexplained: list[CaseResult] = field(default_factory=list)  # These fail, and the baseline has nothing comparable.
    half_judged: list[CaseResult] = field(default_factory=list)  # These fail one check, while another has only errors.
    # In these cases, a check that passed before now has no verdict.
    undecided: list[CaseResult] = field(default_factory=list)
    # A provider's filter blocks these, as in the baseline.
    blocked_before: list[CaseResult] = field(default_factory=list)
    # These cases failed in the baseline too, and are let through.
    old_failures: list[CaseResult] = field(default_factory=list)
    token_limit: float | None = None  # The tokens may rise by this share. None means that there is no limit.

    @cached_property
    def tokens(self) -> TokenChange:
        """The change in tokens on the same cases."""
        return token_change(self.comparison)

    @property
    def costs_too_much(self) -> bool:
        """Whether the tokens rose by more than the limit, beyond noise."""
        return self.token_limit is not None and self.tokens.exceeds(self.token_limit)

    @property
    def lacks_token_counts(self) -> bool:
        """Whether there is a limit on tokens, and the counts cannot show that it was kept."""
        return self.token_limit is not None and not self.tokens.is_complete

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
        if self.comparison.verdict == "worse" or self.must_pass or self.rejected or self.lost or self.costs_too_much:
            return "fail"
        doubtful = self.unsettled or self.unexplained or self.half_judged or self.undecided or self.held_back
        if summary["error"] > len(self.blocked_before) or run.problems or doubtful or self.lacks_token_counts:
            return "error"
        # A failure that is let through may hide a sign-off that still waits.
        if summary["pending"] or any(SIGN_OFF in case.checks_with("pending") for case in run.cases):
            return "pending"
        return "pass" if summary["pass"] or summary["fail"] else "error" if summary["error"] else "skipped"

    @property
    def exit_code(self) -> int:
        """The command line's exit code under the gate."""
        return EXIT_CODES[self.status]


def gate(comparison: Comparison, token_limit: float | None = None) -> Gate:
    """Sort the cases of a comparison into the gate's lists."""
    fresh = [*comparison.added, *(pair.new for pair in comparison.unlike.get("edited", ()))]
    result = Gate(comparison, [case for case in fresh if case.status == "fail"], token_limit=token_limit)
    evidence = Evidence(comparison)
    untested = [pair for why, pairs in comparison.unlike.items() if why != "edited" for pair in pairs]
    for pairs, tested in ((comparison.pairs, True), (untested, False)):
        for pair in pairs:
            if _rejections(pair.new) - _rejections(pair.base):
                result.rejected.append(pair.new)
            elif pair.new.has_a_bad_run or pair.new.status == "fail":
                _sort_into(result, pair, evidence, tested=tested)
            if _may_have_lost_a_verdict(pair.new) and evidence.checks_of(pair).lost_a_verdict():
                result.undecided.append(pair.new)
    collapsed = [suspect for suspect in result.inconclusive if not suspect.losses[0].now.passes]
    if collapsed and evidence.fell_together([suspect.losses[0] for suspect in collapsed]):
        result.lost.extend(collapsed)
        result.inconclusive[:] = [suspect for suspect in result.inconclusive if suspect.losses[0].now.passes]
    return result


def _may_have_lost_a_verdict(case: CaseResult) -> bool:
    return case.skip == NEEDS_MOCK or UNDECIDED in case.checks_with("skipped")


def _sort_into(result: Gate, pair: Pair, evidence: Evidence, *, tested: bool) -> None:
    checks = evidence.checks_of(pair)
    losses: dict[Finding, list[Loss]] = {}
    for loss in checks.losses():
        losses.setdefault(evidence.final_finding(pair.new, checks, loss), []).append(loss)
    if "fell" in losses:
        result.lost.append(Suspect(pair, losses["fell"]))
        return
    if "open" in losses:
        result.unsettled.append(Suspect(pair, losses["open"]))
        return
    if "inconclusive" in losses:
        result.inconclusive.append(Suspect(pair, losses["inconclusive"]))
    elif losses and pair.new.rerun_outcomes:
        result.cleared.append(Suspect(pair, losses["luck"]))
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
