"""Converts test cases to an eval set that Google's `adk eval` command can run, and restores them from one.

ADK's format cannot express everything that ours can. So an exported case also carries its complete original form in its
session state, where the wrapper agent that `adk-edd export` writes will find it.

A `Node` is a parsed value that knows its file and line, for error messages. `Criteria` are ADK's metrics with their
thresholds.
"""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from adk_edd.adk.evaluation.invocations import expected_invocation
from adk_edd.adk.traces.file_types import Invocation
from adk_edd.model.case import DEFAULT_RESPONSE_OPTIONS, EXPORT_KEY, Case, Criteria, Suite, Turn
from adk_edd.model.suite import WrittenLimit, mocks_data
from adk_edd.suite import adk_files
from adk_edd.suite.criteria import merge_criteria
from adk_edd.suite.native import parse_suite
from adk_edd.suite.writing import case_data
from adk_edd.support.data import digest
from adk_edd.support.errors import require_supported_format
from adk_edd.support.node import Node, Source, plain_data

FORMAT = 1  # This is the version of the format in which a case is packed into the session's state.
METRIC_PREFIX = "edd_"  # The names of the ADK custom metrics that an export defines start with this.
_SUITE_KEY = "adk_edd"


def eval_set_data(set_id: str, suite: Suite, cases: list[Case], root: Path, app: str) -> dict[str, Any]:
    """Return the JSON data of an ADK eval set for these cases.

    `root` is the export's folder. The eval set's file goes in a subfolder of it.
    """
    suite_settings = {
        "name": suite.name,
        "mocks": mocks_data(suite.mocks),
        "safe_tools": list(suite.safe_tools),
        "secrets": list(suite.secrets),
        "limits": [plain_data(WrittenLimit.write(limit)) for limit in suite.limits],
    }
    # Under `adk eval` all cases share one session store. An app name for each keeps their user: and app: state apart.
    exported = [_eval_case(case, root, f"{app}_{digest(case.key)[:8]}") for case in cases]
    return {"eval_set_id": set_id, "name": set_id, _SUITE_KEY: suite_settings, "eval_cases": exported}


def restore_exported_cases(node: Node, suite: Suite, config: Criteria | None) -> Suite:
    """Restore the cases of an eval set that `export` wrote. Any other eval set is left as it is."""
    for index, case in enumerate(suite.cases):
        if payload := case.state.get(EXPORT_KEY):
            if json.loads(payload)["turns"] != _turns_digest(case.turns):
                Node(None, case.source, case.path).fail("this case was edited after `export`: edit its source instead")
            restored = unpack(payload, case.source.name, case.source.folder.parent)
            if config and not any(name.startswith(METRIC_PREFIX) for name in config.metrics):
                restored.criteria = merge_criteria(config, restored.criteria)
            suite.cases[index] = replace(
                restored, source=replace(case.source, folder=restored.source.folder), path=case.path
            )
    if node.is_map and _SUITE_KEY in node.value:
        original = parse_suite(node.child(_SUITE_KEY), suite.name, None, may_be_empty=True)
        suite = replace(
            original, source=suite.source, cases=[replace(case, suite=original.name) for case in suite.cases]
        )
    return suite


def unpack(payload: str, name: str, root: Path) -> Case:
    """Rebuild the original case from the JSON payload in an exported case's session state."""
    data = json.loads(payload)
    source = Source(name, root / data["folder"])
    require_supported_format(data["format"], FORMAT, name, "export")
    criteria = Criteria(data["metrics"], data["sections"])
    if "adk" in data:
        case = adk_files.parse_case(Node(data["adk"], source), data["suite"], criteria)
    else:
        suite = {"cases": [data["case"]], "secrets": data["secrets"]}
        [case] = parse_suite(Node(suite, source), data["suite"], criteria).cases
    case.safe_tools, case.inherited_writes = tuple(data["safe_tools"]), tuple(data.get("blocked_writes", ()))
    return case


def _eval_case(case: Case, root: Path, app: str) -> dict[str, Any]:
    original = json.loads(case.adk_json) if case.adk_json else None
    exported: dict[str, Any] = {"eval_id": case.id, "tier": case.tier, "category": case.category}
    invocations = [_invocation(turn) for turn in case.turns]
    if case.scenario is not None:
        exported["conversation_scenario"] = case.scenario
    else:
        exported["conversation"] = [
            turn.model_dump(mode="json", exclude_unset=True, exclude_none=True) for turn in invocations
        ]
    payload = {
        "format": FORMAT,
        "suite": case.suite,
        "folder": Path(os.path.relpath(case.source.folder.resolve(), root.resolve())).as_posix(),
        "safe_tools": case.safe_tools,
        "blocked_writes": sorted(case.blocked_writes),
        "secrets": case.secrets,
        "metrics": {
            name: options for name, options in case.criteria.metrics.items() if options is not DEFAULT_RESPONSE_OPTIONS
        },
        "sections": case.criteria.sections,
        "turns": _turns_digest([adk_files.parse_turn(turn) for turn in invocations]),
        **({"adk": original} if original else {"case": {k: v for k, v in case_data(case).items() if k != "criteria"}}),
    }
    session: dict[str, Any] = {"app_name": app, "user_id": case.user_id}
    session["state"] = {**case.state, EXPORT_KEY: json.dumps(payload, ensure_ascii=False)}
    if case.session_id:
        session["session_id"] = case.session_id
    if case.history:
        session["events"] = [{"author": app.rpartition("_")[0], **event} for event in case.history]
    return exported | {"session_input": session}


def _invocation(turn: Turn) -> Invocation:
    if turn.replies_to_a_call:
        # `adk eval` refuses a reply to a call id that it has not seen. The wrapper puts the real reply in its place.
        turn = Turn("(answers the agent's pending call)", trajectory=turn.trajectory, expected=turn.expected)
    return expected_invocation(turn)


def _turns_digest(turns: list[Turn]) -> str:
    return digest([[turn.input, turn.expected, [[c.name, c.args] for c in turn.trajectory or ()]] for turn in turns])
