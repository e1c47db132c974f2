"""The functions that an exported suite calls when it runs under ADK's own `adk eval` command.

`wrap` installs the suite's mocks around the agent, and `evaluate` runs our checks as an ADK custom metric.

`adk-edd export` writes such a suite, with a wrapper agent that calls `wrap`. A `Probe` holds the settings and
observations of the test case that is running. An `Attempt` is one execution of a case, with the verdicts of its checks.
"""

import logging
import sys
from pathlib import Path
from typing import Any

from adk_edd.checks.base import Services
from adk_edd.checks.judge.service import with_default_judge
from adk_edd.checks.scoring import COMPLETES, score
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt
from adk_edd.model.trace import Trace
from adk_edd.runner.names.real import RealNames, observe
from adk_edd.runner.names.validation import validate_names
from adk_edd.suite.exported import METRIC_PREFIX, unpack
from adk_edd.support.errors import CannotJudge, InputError, describe_error
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.references import add_import_folders
from adk_edd.support.text import escape_ci_commands, escape_control_characters
from adk_edd.targets.local.interception.world import finish_world
from adk_edd.targets.local.under_adk_eval import HostedPlugin, hosted_app, metric_result

_log = logging.getLogger("google_adk.adk_edd")  # `adk eval` shows only ADK's loggers.
_wrappers: list[tuple[HostedPlugin, Services]] = []
# Scored attempts are cached by the id of their probe, so that several metrics score an attempt only once.
_attempts: dict[int, Attempt] = {}


def wrap(*, export: Path, agent: str, project: str, settings: dict[str, Any]) -> Any:
    """Load the agent and return an App that applies each exported case's mocks.

    `agent` and `project` are paths relative to the `export` folder.
    """
    chosen = Request.of(settings)
    add_import_folders(export / project)
    try:
        app, plugin = hosted_app(export / agent, lambda payload: unpack(payload, "the export", export), chosen)
    except InputError as error:  # `adk eval` would show a traceback and exit 1, which reads as the agent's failure.
        print(f"adk-edd: {escape_control_characters(Redactor()(str(error)))}", file=sys.stderr)
        raise SystemExit(2) from None
    _wrappers.append((plugin, Services(with_default_judge(chosen, AgentProfile(app.name, own_model=plugin.own_model)))))
    return app


async def evaluate(eval_metric: Any, actual_invocations: Any, expected_invocations: Any, scenario: Any = None) -> Any:
    """Score the custom metric `edd_NAME`, which passes when every check called NAME passed.

    It never raises, because `adk eval` ignores a metric that does, and passes the case on the others.
    """
    check = eval_metric.metric_name.removeprefix(METRIC_PREFIX)
    try:
        problem = _problem(check, await _attempt(actual_invocations))
    except (Exception, SystemExit) as error:
        problem = f"could not be judged: {describe_error(error)}"
    if problem:
        _log.warning(
            "%s: %s", eval_metric.metric_name, escape_ci_commands(escape_control_characters(Redactor()(problem)))
        )
    return metric_result(problem is None, actual_invocations, expected_invocations)


async def _attempt(invocations: Any) -> Attempt:
    for plugin, services in _wrappers:
        if probe := plugin.probe_of(invocations):
            if id(probe) not in _attempts:
                await finish_world(probe)
                _validate_state_keys(probe.case, probe.trace)
                _attempts[id(probe)] = await score(probe.case, probe.trace, services)
            return _attempts[id(probe)]
    raise CannotJudge("the case did not run through the export's wrapper agent, so its mocks were not installed")


def _validate_state_keys(case: Case, trace: Trace) -> None:
    """`export` has validated the tools' names, but only a run shows the keys of the state."""
    real = RealNames()
    observe(real.state, trace.final_state)
    validate_names([case], real, after_run=True)


def _problem(check: str, attempt: Attempt) -> str | None:
    if attempt.error is not None:
        return attempt.error
    verdicts = [verdict for verdict in attempt.checks if check in (verdict.name, COMPLETES)]
    if not any(verdict.status in ("pass", "fail", "error") or verdict.undecided for verdict in verdicts):
        return "nothing was checked"
    missed = [f"{verdict.status}: {verdict.reason}" for verdict in verdicts if verdict.status != "pass"]
    return "; ".join(missed) if missed and check != COMPLETES else None
