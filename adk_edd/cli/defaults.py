"""Option defaults from `[tool.adk-edd]` in the user's pyproject.toml."""

import contextlib
import math
import tomllib
from pathlib import Path
from typing import Any

import click

from adk_edd.core.errors import InputError, suggest
from adk_edd.core.files import read_text
from adk_edd.core.node import KeyPath, Node, Source

_TABLE = ("tool", "adk-edd")


def project_defaults(ctx: click.Context) -> dict[str, Any]:
    group, name = ctx.command, ctx.invoked_subcommand
    if name is None or not isinstance(group, click.Group) or (table := _table()) is None:
        return {}
    of_eval, own = _options(group.get_command(ctx, "eval")), _options(group.get_command(ctx, name))
    # A key at the top is an option of `eval`, and serves each command that shares it. A sub-table serves one command.
    top, commands = table.entries(), group.list_commands(ctx)
    sub_tables = {key: top.pop(key).entries() for key in commands if key in top}
    defaults = {}
    for entries, known in ((top, of_eval), (sub_tables.get(name, {}), own)):
        seen = set()
        for written, node in entries.items():
            if (key := written.replace("_", "-")) not in known:
                node.fail(f"unknown key '{written}' in [tool.adk-edd]. {suggest(key, known)}")
            if key in seen:
                node.fail(f"'{written}' is given twice in [tool.adk-edd]")
            seen.add(key)
            if known[key].multiple:
                value = [_checked(written, item, known[key]) for item in node.one_or_many()]
            else:
                value = _checked(written, node, known[key])
            writes_no_run = key == "json" and known is of_eval and "junit" not in own
            if (option := own.get(key)) and option.name == known[key].name and not writes_no_run:
                defaults[option.name] = value
    return {name: defaults}


def _table() -> Node | None:
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next(filter(Path.is_file, candidates), None)
    if path is None or "adk-edd" not in (text := read_text(path)):
        return None
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    if not _holds(document, _TABLE):
        return None
    return Node(document["tool"]["adk-edd"], Source(str(path), path.parent, lambda keys: _line(text, keys)), _TABLE)


def _checked(key: str, node: Node, option: click.Option) -> Any:
    """Text is taken as it would be on the command line. Click would make 1 of 1.5 or true, and text of anything."""
    value = node.value
    if option.is_flag:
        wanted, fits = "true or false", isinstance(value, bool)
    elif isinstance(option.type, click.types.IntParamType):
        wanted, fits = "a whole number", type(value) is int or (isinstance(value, float) and value.is_integer())
    elif isinstance(option.type, click.types.FloatParamType):
        wanted, fits = "a number", type(value) is int or (isinstance(value, float) and math.isfinite(value))
    else:
        wanted, fits = "text in quotes", False
    if not (fits or isinstance(value, str)):
        shown = "a table" if node.is_map else "a list" if node.is_list else str(value).lower()
        node.fail(f"'{key}' in [tool.adk-edd] must be {wanted}, not {shown}")
    if isinstance(option.type, click.Path):  # click looks at the file, unless the command line names another
        return value if node.source.folder == Path.cwd() else str(node.source.folder / value)
    try:
        option.type.convert(value, None, None)
    except click.BadParameter as error:
        node.fail(f"'{key}' in [tool.adk-edd]: {error.message}")
    return value


def _line(text: str, keys: KeyPath) -> int:
    """tomllib keeps no positions. The key starts after the longest valid beginning of the file that lacks it."""
    lines, before = text.split("\n"), 0
    for count in range(1, len(lines) + 1):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if _holds(tomllib.loads("\n".join(lines[:count])), keys):
                break
            before = count
    return before + 1


def _holds(value: Any, keys: KeyPath) -> bool:
    for key in (key for key in keys if isinstance(key, str)):
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    return True


def _options(command: click.Command | None) -> dict[str, click.Option]:
    options = [param for param in (command.params if command else ()) if isinstance(param, click.Option)]
    return {flag.lstrip("-").replace("_", "-"): option for option in options for flag in option.opts}
