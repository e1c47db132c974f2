"""Tells a failure that a change to the agent caused from one that is luck, for `--ablate` and `mutate --agent`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from adk_edd.model.verdict import Status

# This runs the named cases once and returns their statuses.
RunCases = Callable[[Sequence[str]], Awaitable[Mapping[str, Status]]]

# A case that passes half the time whatever the change gets through this many pairs of runs once in 64 times.
_PAIRS = 3
RERUNS = 2 * _PAIRS - 1  # Confirming a failure takes at most this many more runs of the case.


@dataclass(slots=True)
class Confirmation:
    """What reruns showed about each case that had failed on a changed agent."""

    confirmed: list[str] = field(default_factory=list)  # These always failed with the change, and never without it.
    flaky: list[str] = field(default_factory=list)  # These passed with the change on another try.
    fail_anyway: list[str] = field(default_factory=list)  # These failed without the change too.
    unjudged: list[str] = field(default_factory=list)  # A rerun of these gave no verdict.


async def confirm(failed: Sequence[str], changed: RunCases, unchanged: RunCases) -> Confirmation:
    """Rerun the cases that failed on the changed agent, alternating between the unchanged agent and the changed one."""
    found = Confirmation(confirmed=list(failed))
    for repeat in range(1, RERUNS + 1):
        if not found.confirmed:
            break
        is_control = repeat % 2 == 1
        statuses = await (unchanged if is_control else changed)(list(found.confirmed))
        for name in list(found.confirmed):
            status = statuses.get(name, "error")
            if status != ("pass" if is_control else "fail"):
                found.confirmed.remove(name)
                groups = {"fail": found.fail_anyway, "pass": found.flaky}
                groups.get(status, found.unjudged).append(name)
    return found
