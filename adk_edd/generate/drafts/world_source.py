"""Writes the Python source of a draft world, the class that stands in for an agent's back end in its tests.

The user will import this file, so no text of a model's may become code. Names and signatures come from the tools'
schemas, and the model's data appears only as literals that `repr` wrote.
"""

import keyword
import textwrap
from pprint import pformat
from typing import Any

from adk_edd.generate.drafts.draft import Draft, DraftTool
from adk_edd.model.profile import AgentProfile, ToolProfile, argument_schema
from adk_edd.targets.world.instance import SNAPSHOT

WORLD_MODULE, WORLD_CLASS = "draft_world", "World"
_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
_HEAD = '''\
"""A draft world from `adk-edd init --model`. Each attempt gets a new World, whose methods answer the agent's tools.

A model made up the data, and the methods come from a template. Make each method do what the real tool does.
"""

import copy
from typing import Any

DATA_WRITTEN_BY = {by}
TABLES = {tables}


class {name}:
    def __init__(self, **tables: Any) -> None:
        """A suite's `world_args` replace the tables of the same names."""
        self._tables = copy.deepcopy(TABLES) | tables
        self._changes: list[dict] = []

    def snapshot(self) -> dict:
        """Return the state that `world_state` and `same_outcome` compare."""
        return self._tables | {{"changes": self._changes}}

    def _find(self, table: str, record_id: Any) -> Any:
        return self._tables[table].get(str(record_id))
'''


def world_source(profile: AgentProfile, draft: Draft) -> str:
    """Return a module with the draft's seed data, and a class that has a method for each function tool."""
    head = _HEAD.format(by=repr(draft.by), tables=_literal(draft.tables, len("TABLES = ")), name=WORLD_CLASS)
    methods = (_method(tool, draft.tools.get(name)) for name, tool in profile.tools.items() if not tool.plumbing)
    return "\n".join([head, *(textwrap.indent(method, "    ") for method in methods)])


def _is_a_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text) and not text.startswith("__")


def _literal(data: Any, column: int) -> str:
    return pformat(data, width=112 - column, sort_dicts=False).replace("\n", "\n" + " " * column)


def _method(tool: ToolProfile, drafted: DraftTool | None) -> str:
    if not _is_a_name(tool.name) or tool.name.startswith("_") or tool.name == SNAPSHOT:
        return f"# No method can have the name of the tool {tool.name!r}, so keep its mock.\n"
    declared, required = list(tool.schema.get("properties") or ()), tool.schema.get("required") or ()
    named = [name for name in declared if _is_a_name(name) and name not in ("self", "others")]
    parameters = [_parameter(tool, name) for name in sorted(named, key=lambda name: name not in required)]
    entries = [f"{name!r}: {name}" for name in named]
    if named != declared:  # An OpenAPI or MCP tool may have an argument such as `from`, which Python cannot name.
        parameters, entries = [*parameters, "**others: Any"], [*entries, "**others"]
    lines = [f"def {tool.name}({', '.join(['self', *parameters])}) -> Any:"]
    if drafted is None:
        return f"{lines[0]}\n    raise NotImplementedError({f'Write the body of {tool.name}.'!r})\n"
    record = None
    if drafted.id_argument:
        record_id = drafted.id_argument if drafted.id_argument in named else f"others.get({drafted.id_argument!r})"
        record = f"self._find({drafted.table!r}, {record_id})"
        lines += [f"    if {record} is None:", "        return {'error': 'There is no such record.'}"]
    if drafted.changes_data:
        lines.append(f"    self._changes.append({{{tool.name!r}: {{{', '.join(entries)}}}}})")
    is_a_look_up = record and not drafted.changes_data
    return "\n".join([*lines, f"    return {record if is_a_look_up else _literal(drafted.result, 11)}\n"])


def _parameter(tool: ToolProfile, name: str) -> str:
    schema = argument_schema(tool, name)
    annotation = _TYPES.get(str(schema.get("type")).lower(), "Any")
    if name in (tool.schema.get("required") or ()):
        return f"{name}: {annotation}"
    default = schema.get("default")
    return f"{name}: {annotation}{' | None' if default is None and annotation != 'Any' else ''} = {default!r}"
