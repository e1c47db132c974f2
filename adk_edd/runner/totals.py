"""A run in a few figures, which its journal keeps in the last line."""

from collections.abc import Collection

from adk_edd.core.digest import digest
from adk_edd.core.result import CaseResult, Totals
from adk_edd.stats.cases import pass_rate


def totals_of(cases: Collection[CaseResult], stage: str) -> Totals:
    # A gate that held cases back changes what the rate is a rate of.
    ran = sorted((*case.key, case.fingerprint) for case in cases if case.skip != "gate")
    return Totals(digest([stage, ran]), pass_rate(cases))
