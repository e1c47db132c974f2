"""Converts test cases back to the data of a suite file, hashes them, and writes YAML that every parser reads alike.

A suite is a file of test cases, and the `Written…` models describe its keys. A case has an `origin` only if it was
generated rather than written by a person. An `UnquotedScalar` is text that was written without quotes.
"""

import io
import re
from typing import Any

import yaml

from adk_edd.checks.exact.database import content_hash
from adk_edd.checks.plan import databases, stated_checks
from adk_edd.migrations.suites import checks_as_first_hashed
from adk_edd.model.case import DEFAULT_USER, Case, Turn
from adk_edd.model.suite import Permissions, ToolEffects, WrittenCase, WrittenMessage, WrittenTurn, mocks_data
from adk_edd.support.data import digest
from adk_edd.support.node import UnquotedScalar

_INLINE_WIDTH = 90


def case_data(case: Case) -> dict[str, Any]:
    """Return the case as it would be written in a suite, including the mocks and criteria that it inherits."""
    is_one_turn = len(case.turns) == 1 and not case.checks and not case.user
    data = {"id": case.id} | WrittenCase.write(
        case,
        criteria=case.criteria.metrics or None,
        min_pass_rate=case.pass_rate(None),
        generated=case.origin,
        no_real_tools=case.no_real_tools or None,
        user_id=None if case.user_id == DEFAULT_USER else case.user_id,
        turns=None if is_one_turn else [turn_data(turn) for turn in case.turns] or None,
    )
    return data | turn_data(case.turns[0]) if is_one_turn else data


def turn_data(turn: Turn, form: type[WrittenMessage] = WrittenTurn) -> dict[str, Any]:
    """Return a turn as it would be written in a suite. `form` selects which fields are included."""
    return form.write(
        turn, input=turn.input if turn.confirm is None and not turn.respond else None, trajectory=turn.trajectory
    )


def fingerprint(case: Case) -> str:
    """Return a hash of everything in the case that could change whether it passes, and of nothing else."""
    data = case_data(case)
    unread = (
        ()
        if not (case.writes or case.fails_when) or any(check.reads_results for check, _ in stated_checks(case))
        else ToolEffects.model_fields
    )
    for label in (
        "id",
        "description",
        "category",
        "tags",
        "user_id",
        *Permissions.model_fields,  # Permissions decide whether a case may run, and not whether it passes.
        *(["session_id"] if case.adk_json else []),
        *unread,
    ):
        data.pop(label, None)
    for holder in (data, *data.get("turns", ())):
        if "checks" in holder:
            holder["checks"] = checks_as_first_hashed(holder["checks"])
    sections = {name: value for name, value in case.criteria.sections.items() if name != "parallelism"}
    # ADK's judges read these rubrics.
    rubrics = re.findall(r'"text_?[pP]roperty": ?("(?:[^"\\]|\\.)*")', case.adk_json or "")
    rest = [
        case.history,
        case.scenario,
        [turn.content for turn in case.turns],
        bool(case.adk_json),
        case.secrets,
        case.user_id,
        sections,
        rubrics,
        case.safe_tools if case.origin else (),  # In a generated case, any other tool gives a made-up result.
    ]
    return digest([data, rest, *map(content_hash, databases(case))])


def input_hash(case: Case) -> str:
    """Return a hash of all that the agent is given. While it is unchanged, a stored result can be scored again."""
    turns = [[turn.input, turn.confirm, turn.content, [file.base64 for file in turn.files]] for turn in case.turns]
    given = [turns, case.state, case.history, case.simulation, mocks_data(case.mocks), case.inject, case.tier == 1]
    return digest([*given, *filter(None, [case.surroundings])])


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _width(value: Any, room: int) -> int:
    """Estimate the width of `value` on one line. Counting stops once it exceeds `room`."""
    if not isinstance(value, dict | list):
        return room + 1 if "\n" in (text := str(value)) else len(text)
    width = 2
    for item in (*value, *value.values()) if isinstance(value, dict) else value:
        if (width := width + 2 + _width(item, room - width)) > room:
            break
    return width


def _mapping(dumper: Any, value: dict[str, Any]) -> Any:
    inline = not value.keys() & {"id", "cases"} and _width(value, _INLINE_WIDTH) <= _INLINE_WIDTH
    return dumper.represent_mapping("tag:yaml.org,2002:map", value.items(), flow_style=inline)


def _sequence(dumper: Any, value: list[Any]) -> Any:
    inline = _width(value, _INLINE_WIDTH) <= _INLINE_WIDTH and not any(isinstance(v, dict) and "id" in v for v in value)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=inline)


def _text(dumper: Any, value: str) -> Any:
    style = '"' if re.search("[\r\x85\u2028\u2029]", value) else "|" if "\n" in value else None
    if style is None and len(value) < 500 and (value == "<<" or UnquotedScalar(value).typed() != value):
        style = "'"  # PyYAML would leave a text such as 1e3 unquoted, and it would be read back as a number.
    return dumper.represent_scalar("tag:yaml.org,2002:str", value, style=style)


def _as_typed(dumper: Any, value: UnquotedScalar) -> Any:
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, str(value), (True, False)), str(value))


_Dumper.add_representer(dict, _mapping)
_Dumper.add_representer(list, _sequence)
_Dumper.add_representer(tuple, lambda dumper, value: _sequence(dumper, list(value)))
_Dumper.add_representer(str, _text)
_Dumper.add_representer(UnquotedScalar, _as_typed)


def inline_yaml(data: Any) -> str:
    """Return data as one line of YAML that is valid in both block and flow context."""
    return _dumped([data], in_flow=True).strip()[1:-1]


def dump_yaml(data: Any) -> str:
    """Return data as a YAML document, with short lists and mappings on one line."""
    return _dumped(data, in_flow=False)  # The top level always reads best as a block.


def _dumped(data: Any, *, in_flow: bool) -> str:
    dumper = _Dumper(stream := io.StringIO(), allow_unicode=True, width=10**6, sort_keys=False)
    dumper.open()
    node = dumper.represent_data(data)
    node.flow_style = in_flow
    dumper.serialize(node)
    dumper.close()
    return stream.getvalue().removesuffix("...\n") if stream.getvalue().endswith("\n...\n") else stream.getvalue()
