"""`--resume`: finding an unfinished run, and making sure that nothing that affects verdicts has changed since.

A run is one invocation of the tool over many test cases. A journal is the JSON Lines file in which a run's results are
stored. Its identity is a set of hashes of the agent, the cases and the options. A shard is one part of a run that is
split across machines. A case is gated when it is skipped because a lower tier, a cheaper level of tests, did not pass.
"""

import os
from collections.abc import Iterable, Sequence

from adk_edd.migrations import resuming
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import CaseResult, Run, RunInfo
from adk_edd.runner import sources
from adk_edd.runner.journal import Journal
from adk_edd.runner.runs import first_record, journals
from adk_edd.suite.writing import fingerprint
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError

# Other options, such as the time limit, may be just what the user changes to let the run finish.
_VERDICT_SETTINGS = (
    *("stage", "num_runs", "min_pass_rate", "max_model_calls", "no_real_tools", "judge_samples"),
    *("embedding_model", "nli_model", "record", "replay"),
)
# These count only when they are set, so that a run stored without them still has the same hash.
_WHEN_SET = ("tool_threads", "judge_temperature", "max_output_tokens", "user_model")
_TOOL_FIELDS = ("name", "agent", "description", "schema", "plumbing", "handles_errors")
_CONVERSATIONS = "what is in the sources"
_FEATURES = "an ADK feature"
_DEPLOYED = "the served agent's instruction or tools"
# These count only if both runs know them. An older run lacks them, and a server may have been down.
_IF_KNOWN = (_FEATURES, _DEPLOYED)


def identity(
    agent: object, profile: AgentProfile | None, info: RunInfo, cases: Sequence[Case], request: Request
) -> dict[str, str]:
    """Return hashes of all that must be equal for two parts of a run to count as one. The keys are for messages."""
    code = sorted(map(sources.file_hash, set(sources.sources(agent))))
    parts = profile and _parts(profile)
    switches = {name: value for name, value in os.environ.items() if name.startswith(("ADK_ENABLE_", "ADK_DISABLE_"))}
    return {
        "the agent": digest([code, info.agent, info.app] if info.app else [code, parts, info.models]),
        **({_DEPLOYED: digest(parts)} if info.app and parts else {}),
        "the suite": digest(sorted((*case.key, fingerprint(case)) for case in cases)),
        "an option that decides verdicts": _hash_of_options(request),
        _FEATURES: digest(switches),
    }


def identity_of_scoring(
    policy: Case, profile: AgentProfile | None, choice: object, conversations: Iterable[str], request: Request
) -> dict[str, str]:
    """Return the same for a run of `score`. `choice` holds its sources and filters, which found `conversations`."""
    return {
        "the agent": digest(profile and _parts(profile)),
        "the suite": digest([policy.suite, fingerprint(policy)]),
        "a source or a filter": digest(choice),
        "an option that decides verdicts": _hash_of_options(request),
        _CONVERSATIONS: digest(sorted(conversations)),
    }


def _hash_of_options(request: Request) -> str:
    judge = request.judge if isinstance(request.judge, str) else getattr(request.judge, "model", None)
    options = [judge, *(getattr(request, name) for name in _VERDICT_SETTINGS)]
    return digest([*options, *map(list, request.stated(*_WHEN_SET).items())])


def _parts(profile: AgentProfile) -> dict[str, object]:
    tools = {name: {key: getattr(tool, key) for key in _TOOL_FIELDS} for name, tool in profile.tools.items()}
    return {"root": profile.root, "instructions": profile.instructions, "tools": tools}


def differences(one: RunInfo, other: RunInfo) -> str:
    """Name, in words, the parts of their identity in which two runs differ. It is empty if there are none."""
    compared = (what for what in one.identity if what not in _IF_KNOWN or what in other.identity)
    return " and ".join(what for what in compared if one.identity[what] != other.identity.get(what))


def ran_the_same_code(one: RunInfo, other: RunInfo) -> bool:
    """Return whether both runs are known to have had the same agent, with the same source files and ADK features."""
    return bool(one.identity) and all(
        one.identity.get(key) == other.identity.get(key) for key in ("the agent", _FEATURES)
    )


def judges_differ(one: RunInfo, other: RunInfo) -> bool:
    """Return whether both runs have a judge, and its model or prompt differs."""
    return len({(judge.name, judge.prompt) for judge in (one.judge, other.judge) if judge}) > 1


def reopen(now: RunInfo, agent: object, baseline: Run | None) -> Journal:
    """Open the journal of this agent's latest run for writing. Raise `InputError` if anything has changed since."""
    for path in journals():
        stored = first_record(path)
        ran_the_agent = stored and not stored.rescored_from and stored.scored_of is None
        is_its_variant = stored and now.variant in (None, stored.variant)
        if stored and ran_the_agent and is_its_variant and stored.shard == now.shard and _same_agent(stored, now):
            if baseline and baseline.info.run_id == stored.run_id:
                raise InputError(f"the run {stored.run_id} cannot be its own baseline")
            journal = Journal.open(path)
            info = journal.info
            if changed := differences(now, info) or _later_change(now, info, agent):
                raise InputError(f"cannot resume {stored.run_id}: {changed} has changed. Run again without --resume.")
            journal.claim()
            info.problems, info.prices, info.flags = [], now.prices or info.prices, now.flags
            info.identity = now.identity | info.identity
            if now.gate and not (info.gate and info.gate.baseline == now.gate.baseline):
                info.gate = now.gate
            return journal
    raise InputError(f"there is no run of {now.agent} to resume")


def reopen_scoring(now: RunInfo, ids: Iterable[str]) -> Journal:
    """Open the latest run of `score` on these sources for writing. `ids` are those of the cases that it now has.

    A source may have gained or lost conversations since, and the run then does too.
    """
    for path in journals():
        stored = first_record(path)
        was_scoring = stored and stored.scored_of is not None and stored.identity
        if stored and was_scoring and (stored.agent, stored.shard) == (now.agent, now.shard):
            journal = Journal.open(path)
            info = journal.info
            info.identity[_CONVERSATIONS] = now.identity[_CONVERSATIONS]
            changed = differences(now, info) or ("the judge" if judges_differ(now, info) else "")
            if changed := changed or next(iter(sources.changed(info.imported or {})), ""):
                raise InputError(f"cannot resume {stored.run_id}: {changed} has changed. Run again without --resume.")
            journal.claim()
            info.problems, info.flags, info.scored_of = [], now.flags, now.scored_of
            info.planned, info.withdrawn = now.planned, []
            info.withdrawn = sorted({case.id for case in journal.run().cases}.difference(ids))
            journal.save_info()
            return journal
    raise InputError(f"there is no run of `score` on {now.agent} to resume")


def _later_change(now: RunInfo, stored: RunInfo, agent: object) -> str | None:
    """Name something that the stored run loaded only after it began, and that has changed since."""
    if judges_differ(now, stored):
        return "the judge"
    is_newer = stored.env_written is None and resuming.env_changed_since(stored.started, now.env_written)
    if is_newer or stored.env_written not in (None, now.env_written):
        return "the agent's .env"
    if stored.imported is None:
        known = set(sources.sources(agent))
        files = resuming.files_changed_since(stored.started, sources.project_folders(agent), known)
    else:
        files = sources.changed(stored.imported)
    return next((f"the agent's code in {file}" for file in files), None)


def is_settled(result: CaseResult) -> bool:
    """Return whether a resumed run keeps this result. It reruns only gated cases and attempts that errored."""
    return result.skip != "gate" and (result.status != "error" or "error" not in (result.outcomes or ("error",)))


def _same_agent(one: RunInfo, other: RunInfo) -> bool:
    return os.path.abspath(one.agent) == os.path.abspath(other.agent) and one.app == other.app
