"""A project's first files. None that exists is touched."""

import asyncio
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adk_edd.adk.saved_session import read_session
from adk_edd.model.case import STRUCTURED_ANSWER, Case, Criteria
from adk_edd.model.profile import AgentProfile, ToolProfile, sample_arguments
from adk_edd.suite.documents import read_document
from adk_edd.suite.native import slug
from adk_edd.suite.writing import dump_yaml
from adk_edd.support.errors import InputError
from adk_edd.support.files import write_text
from adk_edd.workflows.evaluation import inspect_agent
from adk_edd.workflows.github_actions import workflow

_HEAD = """\
# A starting point. Rewrite each input as a user would put it, and say which arguments and answer you expect.
"""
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
_STATE_KEY = re.compile(r"\{+\s*((?:app:|user:)?[^\W\d]\w*)\s*\}+")

_RECORDED = "# What the agent did in a saved session. Correct whatever it should have done otherwise.\n"


def placeholder_mocks(profile: AgentProfile) -> dict[str, Any]:
    mocks: dict[str, Any] = {name: {"returns": {"status": "ok"}} for name, t in profile.tools.items() if not t.plumbing}
    return mocks | {name: {"returns": "OK"} for name, kind in profile.others.items() if kind in ("code", "remote")}


def starter_suite(profile: AgentProfile) -> str:
    mocks = placeholder_mocks(profile)
    tools = [name for name in mocks if name in profile.tools]
    cases = [_tool_case(profile.tools[name], profile) for name in tools]
    greeting: dict[str, Any] = {"id": "answers_a_greeting", "tier": 2, "input": "Hello!", "checks": [{"regex": r"\w"}]}
    if tools:
        greeting["checks"].append({"not_called": tools})
    cases.append(greeting)
    # ADK raises when an instruction names a key that the state lacks.
    keys = [key for text in profile.instructions.values() for key in _STATE_KEY.findall(text or "")]
    if keys:
        cases = [case | {"state": dict.fromkeys(keys, "example")} for case in cases]
    return _HEAD + (_MOCKS + dump_yaml({"mocks": mocks}) if mocks else "") + "\n" + dump_yaml({"cases": cases}) + _TAIL


def _tool_case(tool: ToolProfile, profile: AgentProfile) -> dict[str, Any]:
    purpose = next(iter(tool.description.strip().splitlines()), tool.name.replace("_", " ")).rstrip(".")
    values = [f"{name.replace('_', ' ')}: {value}" for name, value in sample_arguments(tool, "example").items()]
    return {
        "id": f"calls_{tool.name}",
        "tier": 1 if tool.agent == profile.root else 2,  # another agent's tool may not be the first call
        "input": f"{purpose} ({', '.join(values)})." if values else f"{purpose}.",
        "checks": [{"called": tool.name}],
    }


@dataclass(slots=True)
class Started:
    written: list[Path] = field(default_factory=list)
    kept: list[Path] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    def add(self, path: Path, text: str) -> bool:
        if os.path.lexists(path):
            self.kept.append(path)
            return False
        write_text(path, text)
        self.written.append(path)
        return True


def start(agent_dir: Path, folder: Path) -> Started:
    done = Started()
    done.add(folder / "starter.yaml", starter_suite(asyncio.run(inspect_agent(agent_dir, []))))
    here = Path.cwd()
    root = next((parent for parent in (here, *here.parents) if (parent / ".git").exists()), here)
    places = [place / name for name in ("requirements.txt", "pyproject.toml") for place in (agent_dir, here, root)]
    requirements = next(filter(Path.is_file, places), root / "requirements.txt")
    agent, suites, needs = (Path(os.path.relpath(path, root)).as_posix() for path in (agent_dir, folder, requirements))
    name = f"evals-{slug(agent_dir.resolve().name)}"
    if done.add(Path(os.path.relpath(root), ".github/workflows", f"{name}.yml"), workflow(name, agent, suites, needs)):
        done.notices.append(f"the workflow installs from {needs}: list adk-edd there, by its Git URL or wheel")
        done.notices += [
            f"{path} is outside the repository, so the workflow will not find it"
            for path in (agent, suites)
            if path.split("/")[0] == ".."
        ]
    return done


def add_recorded_case(agent_dir: Path, folder: Path, file: Path) -> Started:
    if file.suffix.lower() != ".json":
        raise InputError(f"{file}: a saved session is a .json file")
    document = read_document(file)
    name = slug(file.stem.removesuffix(".session"))
    path = folder / f"{name}.yaml"
    if os.path.lexists(path):
        raise InputError(f"{path}: the file is already there. Move it, or choose another folder with --out.")
    state = read_session(document, name, unmocked=()).case.get("state", {})  # toolsets may read it
    profile = asyncio.run(inspect_agent(agent_dir, [Case("", name, [], Criteria(), state=state)]))
    # An agent that is a tool keeps its mock, as the session does not hold the calls inside it.
    adks_own = {name for name, tool in profile.tools.items() if tool.plumbing and name not in profile.instructions}
    recorded = read_session(document, name, unmocked=adks_own | ({STRUCTURED_ANSWER} - profile.names))
    for tool, call in recorded.calls.items():
        if tool not in profile.tools and tool in recorded.case.get("mocks", ()):
            del recorded.case["mocks"][tool]
            recorded.notices.append(f"{call.place}: the agent has no tool '{tool}', so this case will fail")
    others = {
        tool: mock for tool, mock in placeholder_mocks(profile).items() if tool not in recorded.case.get("mocks", ())
    }
    done = Started(notices=recorded.notices)
    done.add(path, _RECORDED + dump_yaml(({"mocks": others} if others else {}) | {"cases": [recorded.case]}))
    return done
