"""Saves a test run into the agent's folder, so that it appears in the eval history of `adk web`, ADK's UI.

The page needs three things in the agent's folder: a result file, an eval set that lists each case, and, to follow a
link, a session. Results of the agent's own eval sets are filed under those sets. All other cases are listed in one
hidden set, `.adk-edd.evalset.json`, which is called the index here.

A run is one invocation of the tool over many test cases, and a `CaseResult` is the outcome of one of them.
"""

import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from itertools import count, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel

from adk_edd.adk.web.sessions import CASE_SESSION, SESSION_ID, USER_ID, AddSession, session_writer
from adk_edd.model.case import WEB_INDEX
from adk_edd.model.run import CaseResult, Run
from adk_edd.support.data import digest
from adk_edd.support.files import ignore_in_git, write_text
from adk_edd.support.privacy.masking import Redactor

_Rows = Iterable[tuple[str, CaseResult]]

_UNFINISHED = "adk-edd.run-unfinished"
_SET_SUFFIX = ".evalset.json"
_RESULT_SUFFIX = ".evalset_result.json"
_NOT_URL_SAFE = re.compile(r"[^\w.-]|^\.+$")  # `adk web` puts an id into a URL's path without escaping it.
_INDEX_HEAD = re.compile(rb'\{"eval_set_id":"[^"]*","description":"Written by adk-edd[^"]*","eval_cases":\[\r?\n')
_INDEX_ENTRY = re.compile(r',?\{"eval_id":"([^"]*)"')


def save_for_adk_web(run: Run, agent_dir: Path) -> None:
    """Add `run` to the agent's eval history. Raises InputError if the folder cannot be written."""
    if not run.cases:
        return
    agent_dir = agent_dir.resolve()
    index_id = _index_id(agent_dir)
    index = agent_dir / f"{index_id}{_SET_SUFFIX}"
    # These files hold whole conversations, so Git must ignore them before they are written.
    ignore_in_git(agent_dir / ".adk", "/eval_history/")
    ignore_in_git(agent_dir / ".adk", "/session.db*")
    with session_writer(agent_dir, run.info.started) as add_session:
        for set_id, cases in _by_set(run, agent_dir, index_id).items():
            rows = ((eval_id, case if eval_id == _UNFINISHED else run.load(case)) for eval_id, case in cases.items())
            results = _results_path(run, agent_dir, set_id)
            entries = _read_index(index) if set_id == index_id else None
            name = results.name.removesuffix(_RESULT_SUFFIX)
            write_text(results, _result_file(run, agent_dir.name, name, set_id, rows, entries, add_session))
            if entries is not None:
                ignore_in_git(agent_dir, f"{WEB_INDEX}*{_SET_SUFFIX}")
                write_text(index, [_index_head(set_id), "\n,".join(entries.values()), "\n]}\n"])


def indexes_with_chats(agent_dir: Path) -> Iterator[Path]:
    """Yield the index files into which a user has saved a chat through `adk web`."""
    for path in sorted(agent_dir.glob(f"{WEB_INDEX}*{_SET_SUFFIX}")):
        with suppress(OSError):
            if not _is_unedited_index(path) and re.search(rb'"user_?[cC]ontent"', path.read_bytes()):
                yield path


def _results_path(run: Run, agent_dir: Path, set_id: str) -> Path:
    return agent_dir / ".adk" / "eval_history" / f"{agent_dir.name}_{set_id}_{_timestamp(run)}{_RESULT_SUFFIX}"


def adk_web_link(run: Run, case: CaseResult, base_url: str) -> str:
    """Return the URL of one case's trace, in an `adk web` that serves the agent's parent folder at `base_url`."""
    agent_dir = Path(run.info.agent).resolve()
    set_id, eval_id, number = next(
        (set_id, eval_id, number)
        for set_id, cases in _by_set(run, agent_dir, _index_id(agent_dir)).items()
        for number, (eval_id, other) in enumerate(cases.items(), 1)
        if other.key == case.key
    )
    with suppress(OSError, ValueError, KeyError), _results_path(run, agent_dir, set_id).open("rb") as file:
        # _add_to_index may have changed the id.
        eval_id = json.loads(next(islice(file, number, None), b"").removeprefix(b","))["evalId"]
    query = {"app": agent_dir.name, "userId": USER_ID, "evalResult": f"{set_id}/{eval_id}/{_timestamp(run)}"}
    return f"{base_url.rstrip('/')}/dev-ui/?{urlencode(query, safe='/')}"


def _timestamp(run: Run) -> str:
    """Return the start time as JavaScript prints it, because `adk web` builds the file's name from it."""
    return repr(round(run.info.started, 6)).removesuffix(".0")


def _by_set(run: Run, agent_dir: Path, index_id: str) -> dict[str, dict[str, CaseResult]]:
    """Group the results under the eval set id and the case id that `adk web` will know them by."""
    agent_sets = {
        file: Path(file).name.removesuffix(_SET_SUFFIX)
        for file in {case.file for case in run.cases}
        if file.endswith(_SET_SUFFIX) and Path(file).parent.resolve() == agent_dir
    }
    uses = Counter(case.id for case in run.cases if case.file not in agent_sets)
    sets: dict[str, dict[str, CaseResult]] = defaultdict(dict)
    for case in run.cases:
        if case.file in agent_sets and not _NOT_URL_SAFE.search(agent_sets[case.file] + case.id):
            sets[agent_sets[case.file]][case.id] = case
            continue
        eval_id = _NOT_URL_SAFE.sub("_", case.id)
        if eval_id != case.id or uses[case.id] > 1:
            eval_id += f"-{zlib.crc32(ascii(case.key).encode()):08x}"
        sets[index_id][eval_id] = case
    if problems := run.problems:  # An interrupted run must not look like a clean one.
        unfinished = CaseResult("", _UNFINISHED, 2, "", "error", reason="; ".join(problems))
        for cases in sets.values():
            cases[_UNFINISHED] = unfinished
    return sets


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True, exclude_unset=True)
    return value.value if isinstance(value, Enum) else repr(value)


def _dump(value: Any) -> str:
    # The page loads all results together, so one file that ADK rejects would blank the whole history.
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
    except ValueError:  # The value contains NaN or infinity, which JSON does not allow.
        return _dump(json.loads(json.dumps(value, default=_plain), parse_constant=str))
    return text.encode(errors="replace").decode()


def _result_file(
    run: Run, app: str, name: str, set_id: str, rows: _Rows, entries: dict[str, str] | None, add_session: AddSession
) -> Iterator[str]:
    """Yield the text of a result file. It also fills `entries` for the index, so that each trace is loaded once."""
    from adk_edd.adk import compat
    from adk_edd.adk.web import result_format  # These imports are deferred, so that making a link does not load ADK.

    redact, session = Redactor(), result_format.results_session(app, USER_ID, SESSION_ID)
    head = {"evalSetResultId": name, "evalSetResultName": name, "evalSetId": set_id}
    yield f'{_dump(head)[:-1]},"creationTimestamp":{_timestamp(run)},"evalCaseResults":[\n'
    for number, (eval_id, case) in enumerate(rows):
        if entries is not None:
            events = json.loads(redact(_dump(result_format.expected_events(case))))
            eval_id = _add_to_index(entries, eval_id, events)
        result = result_format.case_result(case, run.info, session, set_id, eval_id)
        if not compat.web_draws_from_results():
            session_id = f"{CASE_SESSION}{digest([name, eval_id])}"
            add_session(
                session_id, [redact(_dump(event)) for event in result_format.attach_session(result, session_id)]
            )
        yield f"{',' if number else ''}{redact(_dump(result))}\n"
    yield "]}\n"


def _add_to_index(entries: dict[str, str], eval_id: str, events: list[Any]) -> str:
    """Add a case's expected events to the index, and return its id there.

    Earlier runs show the same entries, so changed expectations get a new id.
    """
    from adk_edd.adk.compat import without_unsupported_keys

    def entry(name: str, expected: list[Any]) -> str:
        # With no conversation, the page's Run button, which knows nothing of mocks, cannot reach a real tool.
        return _dump(without_unsupported_keys({"eval_id": name, "conversation": [], "events": expected}))

    if eval_id in entries and not events:  # The case did not run.
        return eval_id
    if entries.get(eval_id) not in (None, entry(eval_id, events), entry(eval_id, [])):
        eval_id += f"-{digest(events)[:6]}"
    entries[eval_id] = entry(eval_id, events)
    return eval_id


def _index_head(set_id: str) -> str:
    note = "Written by adk-edd so that adk web can show its runs. Save chats of your own in another eval set."
    return f'{{"eval_set_id":"{set_id}","description":"{note}","eval_cases":[\n'


def _is_unedited_index(index: Path) -> bool:
    """Return whether an index is as we wrote it. An edit in `adk web` changes its layout and makes it the user's."""
    with suppress(OSError), index.open("rb") as file:
        return bool(_INDEX_HEAD.fullmatch(file.readline(1000)))
    return False


def _index_id(agent_dir: Path) -> str:
    """Return the first index name that is unused, or whose file the user has not edited."""
    names = (WEB_INDEX if number == 1 else f"{WEB_INDEX}-{number}" for number in count(1))
    return next(
        name for name in names if not (path := agent_dir / f"{name}{_SET_SUFFIX}").exists() or _is_unedited_index(path)
    )


def _read_index(path: Path) -> dict[str, str]:
    """Return the index's entries by case id. The file has one case on each line."""
    lines = path.read_bytes().decode(errors="replace").split("\n") if path.exists() else []
    return {entry[1]: line.removeprefix(",") for line in lines if (entry := _INDEX_ENTRY.match(line))}
