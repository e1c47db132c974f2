"""Running a case a second time with its failed tool working (a "twin"), so `no_false_success` can compare replies.

`no_false_success` is the check that the agent does not claim success after a tool failed. If the reply is the same in
the twin, the agent hid the failure. The check's `value` names the tool, and its `twin` is the result that the working
tool gives. A target is where the test runner gets each case's trace, the record of what the agent did. `repeat` numbers
the execution of the case from 0.
"""

from dataclasses import replace

from adk_edd.checks.conduct.success import NoFalseSuccess
from adk_edd.checks.conduct.twin import twin_case, twin_of
from adk_edd.checks.plan import plan
from adk_edd.model.case import Case
from adk_edd.model.trace import Trace, Twin
from adk_edd.support.data import digest
from adk_edd.targets.target import Target


async def with_twins(case: Case, trace: Trace, target: Target, repeat: int) -> Trace:
    """Return the trace with a twin for each check that asks for one and whose tool failed.

    A stored trace keeps the twins that it has. A target that cannot mock runs none, since its tools would be real.
    """
    if trace.error is not None or not (target.abilities.runs_the_agent and target.abilities.mocks):
        return trace
    for check, _ in plan(case):
        if not (isinstance(check, NoFalseSuccess) and check.twin and isinstance(check.value, str)):
            continue
        if twin_of(trace, check.value, check.twin) or not any(check.failures(turn, case) for turn in trace.turns):
            continue
        working = await target.trace(twin_case(case, trace, check.value, check.twin), repeat)
        notices = [f"its twin, in which {check.value} works, did not finish: {working.error}"] if working.error else []
        twin = Twin(check.value, digest(check.twin), working)
        trace = replace(trace, twins=[*trace.twins, twin], notices=[*trace.notices, *notices])
    return trace
