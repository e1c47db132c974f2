"""Validating a suite's names against a run's own conversations, where the agent's code does not show them all.

A suite is a file of test cases, which name tools, arguments and state keys. A misspelled name could make a check pass
whatever the agent does. A result's `runs` and `reruns` are the executions of its case. A profile (`AgentProfile`)
describes an agent's sub-agents, instructions and tools as plain data.
"""

from collections.abc import Iterator, Sequence

from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import CaseResult, RunInfo
from adk_edd.runner.names.real import RealNames
from adk_edd.runner.names.validation import unseen_arguments, validate_names
from adk_edd.support.errors import InputError


class NamesInRun:
    """Learns real names from each result as it comes, and validates the cases against them at the end."""

    def __init__(self, cases: Sequence[Case], profile: AgentProfile | None, info: RunInfo) -> None:
        self._cases, self._real = cases, RealNames.of_agent(profile)
        if info.coverage and info.coverage.tools:  # A run that is being rescored lists its agent's tools.
            self._real.tools.update(info.coverage.tools)
        knows_every_tool = profile is not None and not profile.open_ended
        # This says whether the conversations may reveal names that the agent's code did not.
        self.are_incomplete = not knows_every_tool or any(case.final_state or case.fails_when for case in cases)

    def learn_from(self, result: CaseResult) -> None:
        """Note the tool, argument and state names that a finished case used."""
        for attempt in (*result.runs, *result.reruns) if self.are_incomplete else ():
            self._real.add_trace(attempt)

    def learn_names(self, names: RealNames) -> None:
        """Note the names that a worker process saw."""
        if self.are_incomplete:
            self._real.add_names(names)

    def first_mistake(self) -> str | None:
        """Return the message for the first misspelled name, or None if there is none."""
        try:
            validate_names(self._cases if self.are_incomplete else (), self._real, after_run=True)
        except InputError as mistake:
            return str(mistake)
        return None

    def warnings(self) -> Iterator[str]:
        """Yield a warning for each argument that a check forbids and that no call in the run had."""
        return unseen_arguments(self._cases if self.are_incomplete else (), self._real)
