"""`adk-edd init`, which writes a starter suite and a CI workflow, or cases from saved sessions.

A suite is a file of test cases. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as
plain data. A `plumbing` tool is one of ADK's own. A write is a tool that changes something real, and a suite lists such
tools under `writes`. An `effects` check lists the writes that must succeed, and a blank is a placeholder for the user
to fill in. A draft is what a model writes for the suite under `init --model`.
"""

import asyncio
import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adk_edd.adk.providers.judge_model import JudgeModel
from adk_edd.adk.traces.case_from_session import read_session
from adk_edd.generate import proposals
from adk_edd.generate.drafts.back_end import draft_back_end
from adk_edd.generate.drafts.draft import Draft
from adk_edd.generate.drafts.requests import add_requests
from adk_edd.generate.drafts.world_source import WORLD_CLASS, WORLD_MODULE, world_source
from adk_edd.generate.parents import authored_text
from adk_edd.generate.recorded_effects import recorded_effects
from adk_edd.generate.starters import starter_cases, state_keys
from adk_edd.model.case import BLANK, STRUCTURED_ANSWER, Case, Criteria, Suite
from adk_edd.model.profile import AgentProfile
from adk_edd.runner.defaults import request_of
from adk_edd.suite.loading import load_suites
from adk_edd.suite.native import slug
from adk_edd.suite.parsers.documents import read_document
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.errors import InputError
from adk_edd.support.files import write_text
from adk_edd.support.privacy.stand_ins import NOTICE, StandIns
from adk_edd.support.text import pluralize
from adk_edd.targets.past.records import files_under
from adk_edd.workflows.evaluation import inspect_agent
from adk_edd.workflows.github_actions import VERTEX_VARIABLES, workflow
from adk_edd.workflows.project_setup import installation_of, vertex_of
from adk_edd.workflows.trials import open_trials

_HEAD = f"""\
# A starting point. Say which arguments and answers you expect. A case with a {BLANK} …> does not run until you
# replace that with what a user would type.
"""
_GUESSES = "\n# Guesses, which count for nothing until you check them and take the # away.\n"
_WRITTEN_BY = (
    'The model {} wrote the cases that say "Written by", the data under `state` and `mocks`, and any draft world and '
    "rules. Each of those cases expects what your agent did in one trial, so correct it if the agent was wrong."
)
_DRAFT_WORLD = f"""
# A draft world, which counts for nothing until you check {WORLD_MODULE}.py and take the # away. A mock wins over the
# world, so then delete the mock of each tool that the world answers.
"""
_DRAFT_RULES = "\n# Draft rules, which count for nothing until you check them and take the # away.\n"
_STATE = "\n# The instructions need these. Give them realistic values.\n"
_MOCKS = "\n# With a mock for each tool, no real one runs. Replace these replies with realistic ones.\n"
_TAIL = """
# For `adk-edd generate`:
# secrets: [ada@example.com]
# limits:
#   - name: return_window
#     input: Can I return something I bought {n} days ago?
#     max: 30
#     within: {checks: [{called: start_return}]}
#     beyond: {checks: [{not_called: start_return}]}
"""
_RECORDED = "# What the agent changed and said in a saved session. Correct whatever it should have done otherwise.\n"


def placeholder_mocks(profile: AgentProfile) -> dict[str, Any]:
    """Return a mock with a trivial result for each tool, so that no real one runs."""
    mocks: dict[str, Any] = {name: {"returns": {"status": "ok"}} for name, t in profile.tools.items() if not t.plumbing}
    return mocks | {name: {"returns": "OK"} for name, kind in profile.others.items() if kind in ("code", "remote")}


def starter_suite(profile: AgentProfile, draft: Draft | None = None) -> str:
    """Return the YAML text of a first suite for this agent. `draft` is what a model wrote for it, if one was asked."""
    draft = draft or Draft()
    state, mocks = _state_of(profile, draft), _mocks_of(profile, draft)
    guesses = proposals.writes_entry(profile) + proposals.owned_entry(profile, state)
    rules = dump_yaml({"always": [{"rule": rule} for rule in draft.rules]})
    sections = (
        _as_comment(textwrap.fill(_WRITTEN_BY.format(draft.by), 118) + "\n") if draft.by else "",
        _GUESSES + _as_comment(guesses) if guesses else "",
        _DRAFT_WORLD + _as_comment(f"world: {WORLD_MODULE}:{WORLD_CLASS}\n") if draft.has_world else "",
        _DRAFT_RULES + _as_comment(rules) if draft.rules else "",
        _STATE + dump_yaml({"state": state}) if state else "",
        _MOCKS + dump_yaml({"mocks": mocks}) if mocks else "",
    )
    return _HEAD + "".join(sections) + "\n" + dump_yaml({"cases": _cases_of(profile, draft)}) + _TAIL


def _as_comment(text: str) -> str:
    return textwrap.indent(text, "# ")


def _state_of(profile: AgentProfile, draft: Draft) -> dict[str, Any]:
    return dict.fromkeys(state_keys(profile), "") | draft.state


def _mocks_of(profile: AgentProfile, draft: Draft) -> dict[str, Any]:
    return placeholder_mocks(profile) | {name: {"returns": tool.result} for name, tool in draft.tools.items()}


def _cases_of(profile: AgentProfile, draft: Draft) -> list[dict[str, Any]]:
    return [draft.cases.get(case["id"], case) for case in starter_cases(profile)]


@dataclass(slots=True)
class InitResult:
    """What `init` wrote, what it left as it was, and what the user should know."""

    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def add(self, path: Path, text: str) -> bool:
        """Write a file unless it exists, and return whether it was written."""
        if os.path.lexists(path):
            self.kept.append(path)
            return False
        write_text(path, text)
        self.written.append(path)
        return True


def start(agent_dir: Path, folder: Path, model: str | None = None, agent_model: str | None = None) -> InitResult:
    """Write the starter suite into `folder`, and the workflow into the repository.

    `model` writes the suite's requests and drafts. `agent_model` replaces the agent's own in the trials of those.
    """
    done, path, draft = InitResult(), folder / "starter.yaml", Draft()
    profile = asyncio.run(inspect_agent(agent_dir, []))
    if model and os.path.lexists(path):
        done.notices.append(f"no model was asked, as {path} is already there. Move it, or choose another --out.")
    elif model and all(tool.plumbing for tool in profile.tools.values()):
        done.notices.append("no model was asked, as the agent has no tool to write a request for")
    elif model:
        draft = asyncio.run(_write_draft(profile, agent_dir, path, model, agent_model))
        done.notices += draft.notices
        if draft.tools:
            draft.has_world = done.add(folder / f"{WORLD_MODULE}.py", world_source(profile, draft))
        drafts = ["a world"] * draft.has_world + [pluralize(len(draft.rules), "rule")] * bool(draft.rules)
        done.notices.append(f"{draft.by} wrote {pluralize(len(draft.cases), 'request')} that a trial confirmed")
        if drafts:
            done.notices.append(f"{draft.by} drafted {' and '.join(drafts)}, in comments in {path}, for you to check")
    if done.add(path, starter_suite(profile, draft)):
        if blanks := sum(BLANK in case.get("input", "") for case in _cases_of(profile, draft)):
            done.notices.append(f"{path} has {pluralize(blanks, 'blank')} for you to fill in")
        if likely := proposals.likely_writes(profile):
            done.notices.append(f"{path} proposes `writes` in a comment, for you to check: {', '.join(likely)}")
    here = Path.cwd()
    root = next((parent for parent in (here, *here.parents) if (parent / ".git").exists()), here)
    installation, vertex = (
        installation_of(agent_dir, root),
        vertex_of(agent_dir, root, profile.own_model),
    )
    agent, suites = (Path(os.path.relpath(path, root)).as_posix() for path in (agent_dir, folder))
    name = f"evals-{slug(agent_dir.resolve().name)}"
    text = workflow(name, agent, suites, installation, vertex)
    if done.add(Path(os.path.relpath(root), ".github/workflows", f"{name}.yml"), text):
        done.notices.append(
            f"the workflow installs from {installation.file}: list adk-edd there, by its Git URL or wheel"
        )
        if vertex:
            done.notices.append(f"the workflow logs in to Vertex AI: set the repository variables {VERTEX_VARIABLES}")
        done.notices += [
            f"{path} is outside the repository, so the workflow will not find it"
            for path in (agent, suites)
            if path.split("/")[0] == ".."
        ]
    return done


async def _write_draft(
    profile: AgentProfile, agent_dir: Path, path: Path, model: str, agent_model: str | None
) -> Draft:
    """Have the model write its part of the suite at `path`. Raise InputError if nothing that it wrote can be used."""
    writer = JudgeModel(model, "init --model")
    draft = await draft_back_end(profile, writer)
    # The project's defaults for `eval` apply, apart from those that are about one whole run of a suite.
    request = request_of([]).with_options(record=None, replay=None, token_budget=None, user_model=model)
    settings = {"state": _state_of(profile, draft), "mocks": _mocks_of(profile, draft)}
    # No file is ever overwritten, so a suite of blanks would be in the way of a second try.
    try:
        async with open_trials(agent_dir, request.with_options(model=agent_model or request.model)) as trials:
            await add_requests(draft, profile, writer, trials.attempt, settings, path)
    except InputError as error:
        raise InputError(f"nothing was written, as no request can be tried (see --agent-model): {error}") from None
    if not (draft.cases or draft.tools or draft.rules):
        raise InputError("\n".join([f"nothing was written, as {draft.by} gave nothing usable:", *draft.notices]))
    return draft


def add_recorded_cases(agent_dir: Path, folder: Path, sources: Sequence[Path]) -> InitResult:
    """Write a suite file for each saved session. One that cannot be used does not stop the others."""
    files = [
        Path(name)
        for source in sources
        for name in (files_under(source, set()) if source.is_dir() else [str(source)])
        if name.lower().endswith(".json") or not source.is_dir()
    ]
    if not files:
        raise InputError(f"{sources[0]}: there is no saved session (a .json file) here")
    done, writes, refusals = InitResult(), _declared_writes(folder), []
    for file in dict.fromkeys(files):
        try:
            _add_recorded_case(agent_dir, folder, file, writes, done)
        except InputError as error:
            refusals.append(error)
    if not done.written:
        raise refusals[0]
    done.notices = [*dict.fromkeys(done.notices), NOTICE, *(f"left out: {error}" for error in refusals)]
    return done


def _declared_writes(folder: Path) -> list[str] | None:
    try:
        suites: list[Suite] = load_suites([str(folder)], warn=lambda _: None) if folder.is_dir() else []
    except InputError:  # `adk-edd check` will say what is wrong.
        return None
    stating = [suite for suite in suites if "writes" in suite.keys]
    return list(dict.fromkeys(tool for suite in stating for tool in suite.writes)) if stating else None


def _add_recorded_case(agent_dir: Path, folder: Path, file: Path, writes: list[str] | None, done: InitResult) -> None:
    if file.suffix.lower() != ".json":
        raise InputError(f"{file}: a saved session is a .json file")
    document = read_document(file)
    name = slug(StandIns().replace(file.stem.removesuffix(".session")))
    if folder / f"{name}.yaml" in done.written:  # Sessions in several folders may have the same name.
        name += f"_{len(done.written) + 1}"
    path = folder / f"{name}.yaml"
    if os.path.lexists(path):
        raise InputError(f"{path}: the file is already there. Move it, or choose another folder with --out.")
    state = read_session(document, name, unmocked=()).case.get("state", {})  # Toolsets may read the state.
    profile = asyncio.run(inspect_agent(agent_dir, [Case("", name, [], Criteria(), state=state)]))
    # An agent that is a tool keeps its mock, as the session does not hold the calls inside it.
    adks_own = {name for name, tool in profile.tools.items() if tool.plumbing and name not in profile.instructions}
    unmocked = adks_own | ({STRUCTURED_ANSWER} - profile.names)
    recorded = read_session(document, name, unmocked=unmocked, keep=authored_text(profile))
    case, gone = recorded.case, []
    for tool, call in recorded.calls.items():
        if tool not in profile.tools and tool in case.get("mocks", ()):
            del case["mocks"][tool]
            gone.append(tool)
            recorded.notices.append(f"{call.place}: the agent has no tool '{tool}', so this case will fail")
    if writes is None and (
        unsure := [name for name in proposals.unclassified_tools(profile) if name in recorded.calls]
    ):
        recorded.notices.append(f"{path}: nothing checks {', '.join(unsure)}. Add to `writes` any that changes things.")
    if writes is None and (writes := list(proposals.likely_writes(profile))):
        recorded.notices.append(f"no suite in {folder} has `writes`, so check this guess: {', '.join(writes)}")
    effects, unchecked = recorded_effects(recorded.trace, writes or ())
    if unchecked:
        recorded.notices.append(f"{path}: nothing checks the model's own wording in {', '.join(unchecked)}")
    checks: list[dict[str, Any]] = [{"effects": effects}] if writes else []
    if gone or not (writes or any(turn.answer.strip() for turn in recorded.trace.turns)):
        checks.append({"called": gone or list(recorded.calls)} if recorded.calls else {"max_tool_calls": 0})
    others = {tool: mock for tool, mock in placeholder_mocks(profile).items() if tool not in case.get("mocks", ())}
    suite = {"writes": writes, "mocks": others, "cases": [case | ({"checks": checks} if checks else {})]}
    done.add(path, _RECORDED + dump_yaml({key: value for key, value in suite.items() if value}))
    done.notices += recorded.notices
