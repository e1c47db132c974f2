"""Reading default options from `[tool.adk-edd]` in pyproject.toml, and converting options to and from flags.

A `Request` holds all the options of a run, and each of its fields is tagged with `Mark` values that say which commands
and functions take it. A `Node` is a parsed value that knows its file and line, for error messages. A recording holds
the model replies and tool results that `--record` saved, so that `--replay` can run without them.
"""

import contextlib
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_origin

from adk_edd.model.request import Mark, Request
from adk_edd.support import recording
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.files import read_text
from adk_edd.support.node import KeyPath, Node, Source

_TABLE = ("tool", "adk-edd")
_NO_FLAG = ("prompts", "judge_is_the_agent")


def project_table() -> dict[str, Node]:
    """Return the entries of `[tool.adk-edd]` in the nearest pyproject.toml, or nothing if there are none."""
    candidates = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = next(filter(Path.is_file, candidates), None)
    if path is None or "adk-edd" not in (text := read_text(path)):
        return {}
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    source = Source(str(path), path.parent, partial(_line, text))
    return Node(document["tool"]["adk-edd"], source, _TABLE).entries() if _holds(document, _TABLE) else {}


def resolve_project_path(entry: Node, path: str) -> str:
    """Resolve a path that is written relative to pyproject.toml, so that it works from the current folder."""
    return path if entry.source.folder == Path.cwd() else str(entry.source.folder / path)


def by_flag(entries: dict[str, Node], flags: Collection[str]) -> Iterator[tuple[str, Node]]:
    """Yield each entry under its flag's spelling. An unknown or repeated key is an error."""
    seen = set()
    for written, entry in entries.items():
        if (flag := written.replace("_", "-")) not in flags:
            entry.fail(f"unknown key '{written}' in [tool.adk-edd]. {suggest(flag, flags)}")
        if flag in seen:
            entry.fail(f"'{written}' is given twice in [tool.adk-edd]")
        seen.add(flag)
        yield flag, entry


def project_defaults() -> dict[str, Any]:
    """Return the default options of `adk-edd eval` in this folder. Other commands have their own sub-tables."""
    table, defaults = project_table(), {}
    top = {key: entry for key, entry in table.items() if not isinstance(entry.value, dict)}
    names = {Request.flag(name).lstrip("-"): name for name in Request.model_fields if name not in _NO_FLAG}
    for entries in (top, table["eval"].entries() if "eval" in table else {}):
        for flag, entry in by_flag(entries, names):
            kind, value = Request.model_fields[name := names[flag]].annotation, entry.value
            if kind == Path | None and isinstance(value, str):
                value = resolve_project_path(entry, value)
            elif get_origin(kind) is tuple and not isinstance(value, list):
                value = [value]
            try:
                defaults[name] = getattr(Request.of({name: value}), name)
            except InputError as error:
                entry.fail(f"in [tool.adk-edd], {error}")
    return defaults


def request_with_defaults(given: Mapping[str, Any], *marks: Mark) -> Request:
    """Build a request from an API call's keywords and the project's defaults. `marks` say which options it takes."""
    __tracebackhide__ = True  # Otherwise pytest would print `given`, which may hold a secret header.
    allowed = Request.names(*marks)
    for name in given.keys() - allowed:
        raise InputError(f"unknown option '{name}'. {suggest(name, allowed)}")
    defaults = {name: value for name, value in project_defaults().items() if name in allowed}
    if given.get("record") or given.get("replay"):
        defaults |= {"record": None, "replay": None}
    return with_recorded_models(Request.of(defaults | dict(given)))


def with_prompts(request: Request) -> Request:
    """Return the request with the files of --prompt read into `prompts`."""
    return request.with_options(prompts={agent: read_text(path) for agent, path in request.prompt_files.items()})


def rerun_flags(request: Request, original_flags: Sequence[str] = ()) -> list[str]:
    """Return the command-line flags that repeat this request for one case.

    When a run is rescored, `original_flags` are that run's flags, which still say how its agent ran.
    """
    agent_options = {*Request.names(Mark.AGENT, Mark.SERVED, Mark.RECORDING), "rpm", "max_output_tokens"}
    stored = {name: value for name, value in _parsed(original_flags).items() if name in agent_options}
    stated = stored | request.stated(*Request.names(Mark.REPEATED))
    if request.judge_is_the_agent and not isinstance(request.judge, str):  # The rerun will choose it again.
        del stated["judge"]
    flags: list[str] = []
    # [tool.adk-edd] could give the rerun another stage, a baseline or a selection, and not every option has an "off".
    if project_defaults().keys() - stated.keys() - set(Request.names(Mark.HARMLESS)):
        flags, stated = ["--no-defaults"], {"stage": request.stage} | stated
    for name, value in stated.items():
        for item in value if isinstance(value, tuple) else [value]:
            flags += [Request.flag(name)] if item is True else [Request.flag(name), str(item)]
    return flags


def request_of(flags: Sequence[str]) -> Request:
    """Rebuild a request from the flags that `rerun_flags` returned."""
    parsed = {name: values for name, values in _parsed(flags).items() if name in Request.model_fields}
    given = {
        name: values if get_origin(Request.model_fields[name].annotation) is tuple else values[-1]
        for name, values in parsed.items()
    }
    return with_prompts(Request.of(({} if "no_defaults" in given else project_defaults()) | given))


def config_file_in(flags: Sequence[str]) -> Path | None:
    """Return the value of --config_file_path among these flags, if it is there."""
    given = _parsed(flags).get("config_file_path")
    return Path(str(given[-1])) if given else None


def _parsed(flags: Sequence[str]) -> dict[str, tuple[str | bool, ...]]:
    found: dict[str, tuple[str | bool, ...]] = {}
    words = iter(flags)
    for flag in words:
        field = Request.model_fields.get(name := flag.removeprefix("--").replace("-", "_"))
        found[name] = (*found.get(name, ()), (field is not None and field.annotation is bool) or next(words, ""))
    return found


def _line(text: str, keys: KeyPath) -> int:
    """Return a key's line, which tomllib does not keep. It follows the longest valid prefix that lacks the key."""
    lines, before = text.split("\n"), 0
    for count in range(1, len(lines) + 1):
        with contextlib.suppress(tomllib.TOMLDecodeError):
            if _holds(tomllib.loads("\n".join(lines[:count])), keys):
                break
            before = count
    return before + 1


def _holds(value: Any, keys: KeyPath) -> bool:
    for key in keys:
        if not isinstance(value, dict) or key not in value:
            return False
        value = value[key]
    return True


def with_recorded_models(request: Request) -> Request:
    """For a replay, fill in the --model, --judge and --user-model of its recording, unless others are given."""
    if request.record and request.replay:
        raise InputError("--record and --replay cannot be used together")
    if request.replay is None:
        return request
    if (index := recording.load(request.replay / recording.INDEX)) is None:
        raise InputError(f"{request.replay}: there is no recording here. Make one with --record.")
    return request.with_options(
        **{role: getattr(request, role) or index.get(role) for role in ("model", "judge", "user_model")}
    )
