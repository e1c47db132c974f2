"""A project's first files. None that exists is touched."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path

from adk_edd.core.case import STRUCTURED_ANSWER, Case, Criteria
from adk_edd.core.errors import InputError
from adk_edd.core.files import write_text
from adk_edd.suite.documents import read_document
from adk_edd.suite.native import slug
from adk_edd.suite.saved_session import read_session
from adk_edd.suite.starter import placeholder_mocks, starter_suite
from adk_edd.suite.yaml_writer import dump_yaml
from adk_edd.workflows.github_actions import workflow
from adk_edd.workflows.validation import inspect_agent

_RECORDED = "# What the agent did in a saved session. Correct whatever it should have done otherwise.\n"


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
