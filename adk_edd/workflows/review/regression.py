"""Turning a conversation that a reviewer rejected into a regression case in a suite.

In `adk-edd review`, a person reads the conversations of a run, and approves or rejects each. That decision and its
scores are stored as a label. The new case sends the same messages, mocks the tools with what they returned, and has a
judge model check the reply for the reviewer's complaint. A result `was_stored` if it is a past conversation that
`adk-edd score` checked. The stored field `CaseResult.runs` holds a case's attempts. A call's `body` says what answered
it (real, mock, neutral or recorded), and is None if the tool never ran.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from adk_edd.checks.judge.prompt import DEFAULT_THRESHOLD
from adk_edd.checks.scoring import COMPLETES, SIGN_OFF
from adk_edd.model.case import HANDOVER, STRUCTURED_ANSWER, Case
from adk_edd.model.run import Attempt, CaseResult, Label, Policy, RunInfo
from adk_edd.model.suite import STARTING_KEYS, WrittenMessage, mocks_data, persistent_state, recorded_mocks
from adk_edd.model.trace import CONFIRMS, DECLINES, ToolCall, TurnTrace
from adk_edd.suite.editing.appending import REGRESSIONS, append_case
from adk_edd.suite.editing.editable_file import EditableFile, with_changes
from adk_edd.suite.loading import load_suite
from adk_edd.suite.writing import case_data, input_hash, turn_data
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node, Source
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.privacy.stand_ins import NOTICE, StandIns, with_made_up_values
from adk_edd.support.text import pluralize
from adk_edd.workflows.policy import policy_of

_COMMENT = "Conversations that went wrong, from `adk-edd review`. A judge scores their rubrics, from --stage pr."
FINDING = "finding"  # A verdict has this name if `triage` suspects a conversation that no check fails.
_MAY_NEED_MOCKS = "Check `state`, and add a mock for any tool that a mended agent would call besides."
_FAULT = "Is free of this fault, found in an earlier answer: "
_NEEDS_A_JUDGE = "A model judges it from --stage pr: the one that --judge names, or else the agent's own."
# These names identify ADK's own tools in a stored trace that does not give each call's kind.
_ADKS_TOOLS = {
    HANDOVER,
    STRUCTURED_ANSWER,
    "exit_loop",
    "finish_task",
    "get_user_choice",
    "load_artifacts",
    "load_memory",
}
_CONFIRMS = {CONFIRMS: True, DECLINES: False}
Json = dict[str, Any]


def add_regression(result: CaseResult, labels: Sequence[Label], path: Path | None, policy: Policy | None) -> str:
    """Append the case to a YAML suite, and say what was done. `policy` is the one that the run carries."""
    rejections = [label for label in labels if label.decision == "reject"]
    if not rejections:
        raise InputError("only a rejected conversation becomes a regression case")
    source = Path(result.file)
    path = path or (source.with_name(REGRESSIONS) if source.is_file() else Path(REGRESSIONS))
    original = _original(result)
    broken = _broken_part(policy, result)
    case = _case(result, original, rejections, broken)
    if not append_case(path, case, _COMMENT):
        is_new = _renew_the_notes(path, case)
        return f"{case['id']} is already in {path}{', and now has the latest note' * is_new}."
    why = "Its source may not hold all of it" if result.was_stored else f"{result.file} is missing or has changed"
    caveat = "" if original else f" {why}, so check the new case's `state`."
    privacy = f" {NOTICE}" if result.was_stored else ""
    if result.was_stored and (lacking := sorted(_failed_checks(result) - dict(broken.checks).keys())):
        caveat += (
            f" It lacks the failed checks {', '.join(lacking)}, because {result.file} is missing or has changed. "
            "Copy them into the case."
        )
    return f"Added {case['id']} to {path}.{caveat} {_NEEDS_A_JUDGE}{privacy}"


def add_finding_as_cases(results: Iterable[CaseResult], info: RunInfo, path: Path | None) -> str:
    """Append conversations of a finding of `triage` to a YAML suite, and say what was done.

    A case has the finding's own check. If no check by code fails the conversation, a judge is asked instead.
    """
    path, added, needs_a_judge = path or Path(REGRESSIONS), [], False
    for result in results:
        broken = _broken_part(info.policy, result)
        case: Json = _case(result, None, [Label(result.content, "triage", "", "reject", note=info.finding)], broken)
        case["description"] = f"Found by triage: {StandIns().replace(info.finding)}"
        case["id"] = f"{result.id}_finding_{digest(info.finding)[:6]}"
        if broken.checks:
            case["checks"].pop()
        if append_case(path, case, _COMMENT):
            added.append(case["id"])
            needs_a_judge |= not broken.checks
    if not added:
        return f"Nothing was added: {path} has that already."
    names = added[0] if len(added) == 1 else pluralize(len(added), "case")
    return " ".join([f"Added {names} to {path}.", _MAY_NEED_MOCKS, *[_NEEDS_A_JUDGE] * needs_a_judge, NOTICE])


def _failed_checks(result: CaseResult) -> set[str]:
    """Return the labels of the failed checks that a policy could hold. The others are not checks."""
    return result.checks_with("fail") - {COMPLETES, SIGN_OFF, FINDING}


def _broken_part(stored: Policy | None, result: CaseResult) -> Policy:
    """Return the checks that a stored conversation failed. Those that the run lacks are read from the policy's file."""
    failed, policy = _failed_checks(result), stored or Policy()
    checks, settings = [check for check in policy.checks if check[0] in failed], policy.settings
    if result.was_stored and (lacking := failed - dict(checks).keys()):
        with suppress(InputError):
            in_file = policy_of(load_suite(Path(result.file)))
            checks += [check for check in in_file.checks if check[0] in lacking]
            settings = settings or in_file.settings
    return Policy(checks, settings if checks else {})


def _renew_the_notes(path: Path, case: Json) -> bool:
    """Update the reviewers' notes in an existing case, keeping other edits. Return whether anything changed."""
    [place] = [entry.path for entry in load_suite(path).cases if entry.id == case["id"]]
    file = EditableFile(path)
    node = Node(file.data, Source(str(path))).at(*place)
    rubrics = (item.at("rubric") for item in node.at("checks").one_or_many())
    if (old := next((entry for entry in rubrics if entry.path[-1] == "rubric" and entry.is_list), None)) is None:
        return False
    fresh = case["checks"][-1]["rubric"]
    if [entry for entry in old.value if str(entry).startswith(_FAULT)] == [
        entry for entry in fresh if entry.startswith(_FAULT)
    ]:
        return False
    others = (entry for entry in old.value if not str(entry).startswith(_FAULT) and entry not in fresh)
    file.set(place, with_changes(node.value, {old.path[len(place) :]: [*fresh, *others]}))
    file.save()
    return True


def _original(result: CaseResult) -> Case | None:
    """Return the case that was run, if unchanged. It has the starting state, files and mocks that a trace lacks."""
    try:
        cases = load_suite(Path(result.file)).cases
    except InputError:
        return None
    return next((case for case in cases if case.id == result.id and input_hash(case) == result.stimulus), None)


def _case(result: CaseResult, original: Case | None, rejections: list[Label], broken: Policy) -> Json:
    attempt, given = result.runs[0], case_data(original) if original else {}
    if not result.was_stored:
        attempt = with_made_up_values(attempt, authored=original)
    if original and original.turns and not original.user and not any(turn.content for turn in original.turns):
        turns = [turn_data(turn, WrittenMessage) for turn in original.turns]
    else:
        turns = [_turn(turn) for turn in attempt.turns]
    written = {key for turn in attempt.turns for call in turn.tool_calls for key in call.state}
    unwritten_state = {key: value for key, value in attempt.final_state.items() if key not in written}
    case = {
        "id": f"{result.id}_rejected_{result.content[:6]}",
        "category": result.category,
        "description": f"Rejected by {', '.join(label.reviewer for label in rejections)}",
        # A generated case stays one, because that is what keeps it from running real tools.
        "generated": result.origin and {"family": result.origin.family, "from": result.id},
        **({key: given.get(key) for key in STARTING_KEYS} if original else {"state": unwritten_state}),
        **_permissions(original),
        "history": [{"user" if said.agent == "user" else "agent": said.text} for said in attempt.history],
        "mocks": given.get("mocks", {}) | _mocks(attempt),
        **(turns[0] if len(turns) == 1 else {"turns": turns}),
        "checks": [{"rubric": _rubric(rejections)}],
    }
    if result.was_stored:
        case = _from_its_source(result, case, broken)
    return Redactor(private=False).data({key: value for key, value in case.items() if value or key == "input"})


def _permissions(original: Case | None) -> Json:
    """Return the keys that guard the new case as well as the original was. With no original, no real tool may run."""
    if original is None:
        return {"no_real_tools": True}
    return {
        "writes": list(dict.fromkeys([*original.writes, *original.inherited_writes])),
        "safe_tools": list(original.safe_tools),
        "intended_names": list(original.intended_names),
        "no_real_tools": original.no_real_tools,
    }


def _from_its_source(result: CaseResult, case: Json, broken: Policy) -> Json:
    """Return the case with made-up private values, and with the checks that it failed, which need no judge."""
    if not all(turn.input or turn.files for turn in result.runs[0].turns):
        raise InputError("its source does not hold what the user said in each turn, so it cannot be sent again")
    stand_ins, rubric = StandIns(), case.pop("checks")
    stand_ins.note([call.args for call in result.runs[0].tool_calls])  # An argument's name may tell a phone number.
    case = stand_ins.replace(case | {"state": persistent_state(result.initial_state)})
    checks = stand_ins.replace_noted([written for _, written in broken.checks])
    return case | broken.settings | {"checks": [*checks, *stand_ins.replace(rubric)]}


def _turn(turn: TurnTrace) -> Json:
    if turn.files:
        raise InputError(f"a trace does not hold the attached {turn.files[0]}: run `review` where the case's suite is")
    return {"confirm": _CONFIRMS[turn.input]} if turn.input in _CONFIRMS else {"input": turn.input}


def _mocks(attempt: Attempt) -> Json:
    entries = [entry for turn in attempt.turns for entry in turn.timeline()]
    # An AgentTool is part of what is tested, so only the tools inside it are mocked.
    live = _ADKS_TOOLS | {entry.agent for entry in entries if entry.depth}
    return mocks_data(
        recorded_mocks(
            call
            for call in entries
            if isinstance(call, ToolCall) and call.body
            if call.kind in ("function", "direct")
            or call.body in ("mock", "world")
            or (not call.kind and call.name not in live)
        )
    )


def _rubric(rejections: list[Label]) -> list[str]:
    # A note says what is wrong, and a criterion must say what is right.
    faults = [_FAULT + label.note for label in rejections if label.note]
    low = [name for label in rejections for name, score in label.scores.items() if score < DEFAULT_THRESHOLD]
    if not faults and not low:
        raise InputError("the rejection has no note and no low score, so there is nothing for a judge to check")
    return list(dict.fromkeys([*faults, *low]))
