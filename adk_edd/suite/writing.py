"""Cases as plain data in the form that they are written in."""

import re
from typing import Any

from adk_edd.core.case import Case, Turn
from adk_edd.core.digest import digest
from adk_edd.core.written import WrittenCase, WrittenTurn, mocks_data


def case_data(case: Case) -> dict[str, Any]:
    """All that the case says, with its suite's mocks and criteria folded in."""
    is_one_turn = len(case.turns) == 1 and not case.checks
    data = {"id": case.id} | WrittenCase.write(
        case,
        criteria=case.criteria.metrics or None,
        min_pass_rate=case.pass_rate(None),
        generated=case.origin,
        turns=None if is_one_turn else [turn_data(turn) for turn in case.turns] or None,
    )
    return data | turn_data(case.turns[0]) if is_one_turn else data


def turn_data(turn: Turn) -> dict[str, Any]:
    return WrittenTurn.write(turn, input=turn.input if turn.confirm is None else None, trajectory=turn.trajectory)


def fingerprint(case: Case) -> str:
    """Changes with whatever could change the verdict, and with nothing else."""
    data = case_data(case)
    for label in ("id", "description", "category"):
        data.pop(label, None)
    sections = {name: value for name, value in case.criteria.sections.items() if name != "parallelism"}
    rubrics = re.findall(r'"text_?[pP]roperty": ?("(?:[^"\\]|\\.)*")', case.adk_json or "")  # ADK's judges read these
    rest = [
        case.history,
        case.scenario,
        [turn.content for turn in case.turns],
        bool(case.adk_json),
        case.secrets,
        case.user_id,
        sections,
        rubrics,
        case.safe_tools,
    ]
    return digest([data, rest])


def stimulus(case: Case) -> str:
    """Changes with what the agent is given. While it stays the same, a stored trace can be scored again."""
    turns = [[turn.input, turn.confirm, turn.content, [file.base64 for file in turn.files]] for turn in case.turns]
    return digest([turns, case.state, case.history, case.scenario, mocks_data(case.mocks), case.inject, case.tier == 1])
