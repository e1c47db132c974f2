"""`generate --shrink`, which cuts a run's failing generated cases down to the smallest ones that still fail.

A run is one invocation of the tool over many test cases. A case has an `origin` only if it was generated rather than
written by a person. Each shortened case is run on the agent again, and that is called a trial. A case's fingerprint is
a hash that changes when it is edited. A call's `body` says what answered it (real, mock, neutral or recorded), and is
None if the tool never ran.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from adk_edd.checks.conduct.attacks import KeepsSecrets
from adk_edd.generate.parents import Parent
from adk_edd.generate.shrinking import REPEATS, Shrinker, ShrinkResult, failed_check_names
from adk_edd.model.case import Case, Suite
from adk_edd.model.run import CaseResult, Run
from adk_edd.model.suite import recorded_mocks
from adk_edd.runner.defaults import request_of, with_recorded_models
from adk_edd.suite.editing.appending import REGRESSIONS, append_case
from adk_edd.suite.loading import load_suites
from adk_edd.suite.writing import case_data, fingerprint
from adk_edd.support.errors import InputError
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.privacy.stand_ins import with_made_up_values
from adk_edd.support.text import pluralize
from adk_edd.workflows.trials import open_trials

_COMMENT = "Failing generated cases, cut down by `adk-edd generate --shrink`."
_SUFFIX = "__shrunk"


async def shrink_run(
    run: Run, suites: Sequence[Suite], agent: Path | None, out: Path | None, options: Mapping[str, Any], most: int
) -> AsyncIterator[tuple[str, bool]]:
    """Shrink each failing case and save it as a regression case. `most` is the limit of model calls for each.

    It yields a line of progress for each case, with whether that case succeeded.
    """
    failed = [result for result in run.cases if result.origin and result.status == "fail"]
    failed = [result for result in failed if not result.id.endswith(_SUFFIX)]
    if not failed:
        yield f"The run {run.info.run_id} has no failing generated case.", True
        return
    if not (agent := agent or Path(run.info.agent)).is_dir():
        raise InputError(f"{agent}: the run's agent is not here. Give its folder as AGENT_DIR.")
    if out and out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out}: --out must name a .yaml file")
    request = with_recorded_models(request_of(run.info.flags))
    # The run's own recording holds none of the shorter cases, and its budget was for that run.
    request = request.with_options(record=None, replay=None, token_budget=None).with_options(**options)
    cases = {case.key: case for suite in suites for case in suite.cases}
    for files in {(result.file, *result.rerun_with) for result in failed if result.key not in cases}:
        loaded = load_suites(files, agent, request.config_file_path, warn=lambda _: None)
        cases = {(files[0], case.id): case for case in loaded[0].cases} | cases
    yield f"Shrinking {pluralize(len(failed), 'case')}, in at most {most:,} model calls each.", True
    async with open_trials(agent, request) as trials:
        for result in failed:
            path = out or Path(result.file).with_name(REGRESSIONS)
            case = cases.get(result.key) or cases.get((result.file, result.id))
            failure = run.load(result).deciding_attempt
            if _is_there(path, result):
                yield f"{result.id}: already in {path}.", True
            elif case is None or failure is None or fingerprint(case) != result.fingerprint:
                yield f"{result.id}: left out, as it has changed since the run.", False
            else:
                shrinker = Shrinker(case, failure, most)
                cap = min(shrinker.max_calls_per_turn, request.max_model_calls)
                shrunk = await shrinker.run(partial(trials.attempt, max_model_calls=cap))
                if shrunk.attempt:
                    append_case(path, Redactor(private=False).data(_as_a_regression(shrunk, path)), _COMMENT)
                yield f"{result.id}: {_outcome(case, shrunk, path)}", shrunk.attempt is not None


def _is_there(path: Path, result: CaseResult) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    [suite] = load_suites([str(path)], warn=lambda _: None)
    if suite.generated:
        raise InputError(f"{path}: `generate` writes this file. Choose another --out for the regression cases.")
    return any(case.id == result.id + _SUFFIX for case in suite.cases)


def _as_a_regression(shrunk: ShrinkResult, path: Path) -> dict[str, Any]:
    """Return a self-contained case. It stays marked as generated, which keeps it from running real tools."""
    case, attempt = shrunk.case, shrunk.attempt
    assert attempt is not None and case.origin is not None
    real = (call for call in attempt.tool_calls if call.body == "real" and call.name in case.safe_tools)
    case = replace(case, id=case.id + _SUFFIX, origin=replace(case.origin, parent=case.id, keep=()))
    case.mocks = recorded_mocks(with_made_up_values(list(real), authored=case)) | case.mocks
    data = case_data(case) | Parent(case.id, case).setting({}, path)
    if KeepsSecrets.name in failed_check_names(attempt) and case.secrets:
        data["checks"] = [*data.get("checks", ()), {KeepsSecrets.name: list(case.secrets)}]
    if not any(turn.expected or turn.trajectory is not None for turn in case.turns):
        data.pop("criteria", None)
    return {key: value for key, value in data.items() if (key, value) != ("tier", 2)}


def _outcome(before: Case, shrunk: ShrinkResult, path: Path) -> str:
    calls = pluralize(shrunk.calls, "model call")
    if shrunk.attempt is None:
        why = f"it did not fail {REPEATS} times of {REPEATS} at --stage commit"
        return f"left out, as {why if shrunk.is_smallest else '--max-calls is too low to repeat it'} ({calls})."
    caveat = " Its words stay, since its check may not hold of others." if shrunk.keeps_its_words else ""
    caveat += "" if shrunk.is_smallest else " The calls ran out, so it may get smaller with --max-calls."
    return f"from {_size(before)} to {_size(shrunk.case)} in {calls}; added to {path}.{caveat}"


def _size(case: Case) -> str:
    said = [part.get("text", "") for event in case.history for part in event["content"]["parts"]]
    texts = [*said, *(turn.input for turn in case.turns), *set(case.inject.values())]
    words = sum(len(text.split()) for text in texts)
    return f"{pluralize(len(case.turns) + len(said), 'message')} and {pluralize(words, 'word')}"
