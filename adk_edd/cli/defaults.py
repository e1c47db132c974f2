"""Option defaults from `[tool.adk-edd]` in the user's pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any

import click

from adk_edd.core.errors import InputError, suggest
from adk_edd.core.files import read_text


def project_defaults(ctx: click.Context) -> dict[str, Any]:
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next(filter(Path.is_file, candidates), None)
    if path is None or "adk-edd" not in (text := read_text(path)):
        return {}
    try:
        table = tomllib.loads(text).get("tool", {}).get("adk-edd", {})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    group, name = ctx.command, ctx.invoked_subcommand
    if not table or name is None or not isinstance(group, click.Group):
        return {}
    of_eval, own = _options(group.get_command(ctx, "eval")), _options(group.get_command(ctx, name))
    # A key at the top is an option of `eval`, and serves each command that shares it. A sub-table serves one command.
    entries = [
        (key, value, of_eval)
        for key, value in table.items()
        if not (key in group.list_commands(ctx) and isinstance(value, dict))
    ]
    entries += [(key, value, own) for key, value in table.get(name, {}).items()]
    defaults = {}
    for written, value, known in entries:
        if (key := written.replace("_", "-")) not in known:
            lines = (number for number, line in enumerate(text.splitlines(), 1) if line.startswith(written))
            raise InputError(
                f"{path}:{next(lines, 1)}: unknown key '{written}' in [tool.adk-edd]. {suggest(key, known)}"
            )
        writes_no_run = key == "json" and known is of_eval and "junit" not in own
        if (option := own.get(key)) and option.name == known[key].name and not writes_no_run:
            if isinstance(option.type, click.Path) and isinstance(value, str) and path.parent != Path.cwd():
                value = str(path.parent / value)
            defaults[option.name] = [value] if option.multiple and not isinstance(value, list) else value
    return {name: defaults}


def _options(command: click.Command | None) -> dict[str, click.Option]:
    options = [param for param in (command.params if command else ()) if isinstance(param, click.Option)]
    return {flag.lstrip("-").replace("_", "-"): option for option in options for flag in option.opts}
