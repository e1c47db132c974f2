"""Setting cases aside before a search for a better prompt, so that a gain can be proved on cases that it never saw.

A group is a case together with its generated variants, and with any case that tests the same messages. A group is never
divided, because a prompt that fits one member fits the others.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from adk_edd.checks.plan import stated_checks
from adk_edd.model.case import Case
from adk_edd.runner.outcome import skipped_result
from adk_edd.stats.cases import Key, clusters
from adk_edd.stats.significance import FEWEST_CHANGES
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.text import pluralize

FEWEST_TO_SEARCH = 4  # The search needs at least this many groups to learn from.


@dataclass(frozen=True, slots=True)
class Split:
    """The groups that the search may use, and those that are kept for the final test."""

    search_groups: list[list[Case]]
    held_out_groups: list[list[Case]]

    @property
    def search(self) -> list[Case]:
        """The cases that the search may use."""
        return [case for group in self.search_groups for case in group]

    @property
    def held_out(self) -> list[Case]:
        """The cases of the final test."""
        return [case for group in self.held_out_groups for case in group]


def split_cases(cases: Sequence[Case], share: float, seed: int) -> Split:
    """Hold out about this share of the groups. Raise InputError if there are too few for any verdict."""
    if not 0 < share < 1:
        raise InputError(f"the share of cases to hold out must be between 0 and 1, and is {share}")
    groups = _groups(cases)
    if (missing := FEWEST_CHANGES + FEWEST_TO_SEARCH - len(groups)) > 0:
        raise InputError(
            f"the suite is too small for any verdict: it has {pluralize(len(groups), 'independent case')}, and needs "
            f"{FEWEST_CHANGES + FEWEST_TO_SEARCH}, so add {missing} more. {FEWEST_CHANGES} are held out, the fewest "
            f"that can show a gain, and {FEWEST_TO_SEARCH} are for the search. A case and its generated variants "
            "count as one, and so do cases with the same messages."
        )
    # A hash keeps nearly every case on its side when the suite grows or its files are reordered.
    ordered = [group for _, group in sorted(groups.items(), key=lambda item: digest([seed, item[0][1], item[0][0]]))]
    count = min(max(FEWEST_CHANGES, round(share * len(ordered))), len(ordered) - FEWEST_TO_SEARCH)
    return Split(ordered[count:], ordered[:count])


def _groups(cases: Sequence[Case]) -> dict[Key, list[Case]]:
    cluster_of = clusters([skipped_result(case) for case in cases])
    joined: dict[Key, Key] = {}

    def root(key: Key) -> Key:
        while key in joined:
            key = joined[key]
        return key

    first_with: dict[str, Key] = {}
    for case in cases:
        messages = _tested_messages(case)
        # Generators give one attack to many parents, and that does not make the parents alike.
        if (any(messages) or case.simulation) and not (case.origin and case.origin.parent):
            key = digest([messages, case.simulation, case.history])
            one, other = sorted([root(cluster_of[case.key]), root(first_with.setdefault(key, cluster_of[case.key]))])
            joined |= {other: one} if one != other else {}
    groups: dict[Key, list[Case]] = {}
    for case in cases:
        groups.setdefault(root(cluster_of[case.key]), []).append(case)
    return groups


def _tested_messages(case: Case) -> list[str]:
    """Return the words of each message up to the last one that must get a certain reply."""
    turns = [turn for check, turn in stated_checks(case) if not check.forbids]
    tested = case.turns if None in turns or not turns else case.turns[: max(turn or 0 for turn in turns) + 1]
    return [" ".join(re.findall(r"\w+", turn.input.casefold())) or turn.input for turn in tested]
