"""Finding a stored run: by id, or as a `--json` file.

A run is one invocation of the tool over many test cases. A journal is the JSON Lines file in which a run's results are
stored.
"""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from adk_edd.migrations.runs import upgrade_case, upgrade_info
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.model.values import read
from adk_edd.runner.journal import FORMAT, RUNS, Journal, publish_names, without_traces
from adk_edd.suite.parsers.json_reader import json_line
from adk_edd.support import recording
from adk_edd.support.data import type_adapter
from adk_edd.support.errors import InputError, require_supported_format, suggest
from adk_edd.support.files import read_text
from adk_edd.support.node import Node, Source

_RUN_BYTES = 2**31


def journals() -> Iterator[Path]:
    """Yield the paths of the stored runs, newest first."""
    started = {path: info.started for path in RUNS.glob("*.jsonl") if (info := first_record(path))}
    return iter(sorted(started, key=started.__getitem__, reverse=True))


def find_run(reference: str | None) -> Run:
    """Open a run by a file's path or any unique start or end of its id. With no reference, open the latest."""
    if reference is not None and (path := Path(reference)).is_file():
        return Journal.open(path).run() if path.suffix == ".jsonl" else _read_json(path)
    paths = list(journals())
    if reference is None or reference == "latest":
        if not paths:
            raise InputError(f"there is no run in {RUNS}: run `adk-edd eval` first, or name a --json file")
        return Journal.open(paths[0]).run()
    found = [path for path in paths if path.stem.startswith(reference) or path.stem.endswith(reference)]
    if len(found) > 1:
        raise InputError(f"'{reference}' fits {len(found)} runs, such as {found[0].stem} and {found[1].stem}")
    if not found:
        raise InputError(
            f"{reference}: no such file, and no such run. {suggest(reference, [p.stem for p in paths[:5]])}"
        )
    return Journal.open(found[0]).run()


def first_record(path: Path) -> RunInfo | None:
    """Return a journal's run info as it was at the start, without reading its cases. None if it is unreadable."""
    try:
        with path.open("rb") as file:
            info: RunInfo = type_adapter(RunInfo).validate_python(json.loads(file.readline())["run"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return upgrade_info(info)


def _read_json(path: Path) -> Run:
    text = read_text(path, _RUN_BYTES)
    data = recording.loads(text, path)
    match data:
        case {"format": int(), "cases": list(), "run_id": _}:
            require_supported_format(data["format"], FORMAT, f"{path}:1", "run")
        case _:
            raise InputError(f"{path}:1: not the --json file of a run")

    source = Source(str(path), line_of=partial(json_line, text))
    info = read(Node(data.get("run") or {"run_id": data["run_id"], "started": 0}, source, ("run",)), RunInfo)
    publish_names(info)
    cases: dict[tuple[str, str], CaseResult] = {}
    for index, stored in enumerate(data["cases"]):
        case = upgrade_case(read(node := Node(stored, source, ("cases", index)), CaseResult))
        publish_names(case)
        if cases.setdefault(case.key, case) is not case:
            node.fail(f"the case '{case.id}' is there twice")
    return Run(upgrade_info(info), [without_traces(case) for case in cases.values()], lambda case: cases[case.key])
