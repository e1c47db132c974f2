"""Going on with a run that did not finish."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from adk_edd.core.case import Case
from adk_edd.core.digest import digest
from adk_edd.core.errors import InputError
from adk_edd.core.profile import AgentProfile
from adk_edd.core.result import CaseResult, RunInfo
from adk_edd.core.settings import Settings
from adk_edd.runner.journal import Journal
from adk_edd.runner.runs import first_record, journals
from adk_edd.suite.writing import fingerprint

# The others, such as the time limit and the pace, may be what the user changes to get the run through.
_VERDICT_SETTINGS: tuple[str, ...] = (
    "stage",
    "num_runs",
    "min_pass_rate",
    "max_model_calls",
    "no_real_tools",
    "judge_samples",
)
_VERDICT_SETTINGS += ("embedding_model", "nli_model", "record", "replay")


def identity(
    agent: object, profile: AgentProfile, info: RunInfo, cases: Sequence[Case], settings: Settings
) -> dict[str, str]:
    """Hashes of what must be the same for two parts of a run to count as one, by the words for each."""
    code = sorted(
        hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for path in set(_sources(agent))
    )
    judge = settings.judge if isinstance(settings.judge, str) else getattr(settings.judge, "model", None)
    return {
        "the agent": digest([code, asdict(profile), info.models]),
        "the suite": digest(sorted((*case.key, fingerprint(case)) for case in cases)),
        "an option that decides verdicts": digest([judge, *(getattr(settings, name) for name in _VERDICT_SETTINGS)]),
    }


def differences(one: RunInfo, other: RunInfo) -> str:
    return " and ".join(what for what in one.identity if one.identity[what] != other.identity.get(what))


def reopen(now: RunInfo) -> Journal:
    """The journal of this agent's latest run, if nothing has changed since."""
    for path in journals():
        stored = first_record(path)
        if stored and stored.shard == now.shard and not stored.rescored_from and _same_path(stored.agent, now.agent):
            if changed := differences(now, stored):
                raise InputError(f"cannot resume {stored.run_id}: {changed} has changed. Run again without --resume.")
            journal = Journal.open(path)
            journal.claim()
            journal.info.problems, journal.info.prices = [], now.prices or journal.info.prices
            return journal
    raise InputError(f"there is no run of {now.agent} to resume")


def is_settled(result: CaseResult) -> bool:
    return result.status != "error" and result.skip != "gate"


def _same_path(one: str, other: str) -> bool:
    return os.path.abspath(one) == os.path.abspath(other)


def _sources(agent: object) -> Iterator[Path]:
    """The agent's own Python, and what it, its mocks and its checks have imported from the project."""
    if isinstance(agent, Path):
        yield from (path.resolve() for path in agent.glob("*.py"))
    roots = tuple(f"{folder.resolve()}{os.sep}" for folder in (Path(), *([agent] if isinstance(agent, Path) else [])))
    libraries = tuple({sys.prefix + os.sep, sys.base_prefix + os.sep, f"{Path(__file__).parents[1]}{os.sep}"})
    for module in list(sys.modules.values()):
        file: Any = getattr(module, "__dict__", {}).get("__file__")
        is_own = isinstance(file, str) and file.startswith(roots) and not file.startswith(libraries)
        if is_own and "site-packages" not in file and os.path.isfile(file):
            yield Path(file).resolve()
