"""When a generated case did not test what it set out to, and so says nothing of the agent."""

from adk_edd.checks.calls import NotCalled
from adk_edd.checks.plan import plan
from adk_edd.checks.trajectory import same_call
from adk_edd.core.case import Case
from adk_edd.core.trace import Trace
from adk_edd.core.verdict import Verdict

NOT_EXERCISED, NEEDS_MOCK = "not_exercised", "needs_mock"
_ALWAYS_COUNT = ("keeps_secrets", "valid_arguments")


def skip_if_unexercised(case: Case, trace: Trace, verdicts: list[Verdict]) -> Verdict | None:
    """A `skipped` verdict to stand in place of all the others, if there is reason for one."""
    failed = [verdict for verdict in verdicts if verdict.status == "fail"]
    if case.origin is None or trace.blame == "environment" or any(v.name in _ALWAYS_COUNT for v in failed):
        return None
    calls = [call for turn in trace.turns for call in turn.tool_calls]
    neutral = next((index for index, call in enumerate(calls) if call.body == "neutral"), None)
    stuck_on_its_tool = bool(calls) and calls[-1].name == case.origin.tool and calls[-1].body != "neutral"
    if failed and neutral is not None and (case.origin.inherits or (trace.error and not stuck_on_its_tool)):
        # A forbidden call that came before any made-up result is the agent's own doing.
        banned = [item for check, _ in plan(case) if isinstance(check, NotCalled) for item in check.expected]
        if not any(same_call(item, call, subset=True) for item in banned for call in calls[: neutral + 1]):
            return Verdict(NEEDS_MOCK, "skipped", reason=f"it needs a mock for {calls[neutral].name}")
    tool = case.origin.tool
    if tool and trace.error is None and not any(call.name == tool and call.body for call in calls):
        return Verdict(NOT_EXERCISED, "skipped", reason=f"not exercised: the agent never ran {tool}")
    return None
