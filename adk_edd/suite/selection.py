"""Choosing cases by tier, category and text."""

from collections.abc import Iterable
from dataclasses import dataclass

from adk_edd.core.case import Case, Suite


@dataclass(frozen=True, slots=True)
class Selection:
    tiers: tuple[int, ...] = ()
    categories: tuple[str, ...] = ()
    keyword: str = ""

    def apply(self, suites: Iterable[Suite]) -> list[Case]:
        return [case for suite in suites for case in suite.cases if self._wants(case)]

    def _wants(self, case: Case) -> bool:
        return (
            (not self.tiers or case.tier in self.tiers)
            and (not self.categories or case.category in self.categories)
            and self.keyword.casefold() in f"{case.id}\n{case.description}".casefold()
        )
