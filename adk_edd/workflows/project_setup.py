"""How a project installs its dependencies and reaches its model, so that its CI workflow can do the same."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values

from adk_edd.support.files import read_text

_VERTEX_SWITCHES = ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI")
_NAMES_US = re.compile(r"(?im)^\s*adk[-_.]edd(?![\w-])")
_BY_NAME_ALONE = re.compile(r"(?im)^\s*adk[-_.]edd(?:\[[^\]]*\])?[ \t]*(?:[<>=~!;#(].*)?$")


@dataclass(frozen=True, slots=True)
class Installation:
    """Where a project lists its dependencies, and the tool that installs them. Paths are relative to the repository."""

    # `pip` installs a requirements file, `pip_package` the project itself, and `pip_dependencies` only what it depends
    # on.
    tool: Literal["uv", "poetry", "pip", "pip_package", "pip_dependencies"]
    file: str
    is_locked: bool = False  # The project has a lock file.
    # These are the options, such as `--group evals`, that select the part of pyproject.toml which lists adk-edd.
    selection: tuple[str, ...] = ()
    # The project lists adk-edd by its name alone, so an installer would look for that name in a public index.
    lacks_a_source: bool = False


@dataclass(frozen=True, slots=True)
class Vertex:
    """The settings of a project whose models are on Vertex AI."""

    switch: str | None  # This is the variable by which the project sends Gemini there, if it does.
    location: str


def installation_of(agent_dir: Path, root: Path) -> Installation:
    """Return how the project nearest to the agent is installed."""
    folders = _folders(agent_dir, root)

    def nearest(name: str) -> Path | None:
        return next((folder / name for folder in folders if (folder / name).is_file()), None)

    def relative(path: Path) -> str:
        return Path(os.path.relpath(path, root)).as_posix()

    pyproject, requirements = nearest("pyproject.toml"), nearest("requirements.txt")
    data = _toml(pyproject) if pyproject else {}
    tools = data.get("tool", {})
    listed = [(option, text) for option, text in _requirements_in(data) if _NAMES_US.match(text)]
    selection = listed[0][0] if listed else ()
    has_a_source = any(map(_NAMES_US.match, tools.get("uv", {}).get("sources", ())))
    is_bare = any(_BY_NAME_ALONE.match(text) for _, text in listed) and not has_a_source
    if pyproject and ((lock := nearest("uv.lock")) or "uv" in tools):
        return Installation("uv", relative(pyproject), bool(lock), selection, is_bare and not lock)
    if pyproject and nearest("poetry.lock"):
        return Installation("poetry", relative(pyproject), is_locked=True)
    if pyproject and (listed or not requirements):
        is_a_package = "build-system" in data or pyproject.with_name("setup.py").is_file()
        tool: Any = "pip_package" if is_a_package else "pip_dependencies"
        return Installation(tool, relative(pyproject), selection=selection, lacks_a_source=is_bare)
    is_bare = requirements is not None and bool(_BY_NAME_ALONE.search(read_text(requirements)))
    return Installation("pip", relative(requirements or root / "requirements.txt"), lacks_a_source=is_bare)


def vertex_of(agent_dir: Path, root: Path, model: Any) -> Vertex | None:
    """Return the project's Vertex AI settings, if it has any. Call it once the agent is loaded, which may set them."""
    settings: dict[str, str | None] = {}
    for name in (".env.example", ".env"):
        for folder in reversed(_folders(agent_dir, root)):
            with suppress(OSError, ValueError):
                settings |= dotenv_values(folder / name) if (folder / name).is_file() else {}
    settings |= os.environ
    switch = next((name for name in _VERTEX_SWITCHES if (settings.get(name) or "").lower() in ("1", "true")), None)
    # ADK sends a model of such a name to Vertex AI, whatever the switch says.
    if not switch and not str(getattr(model, "model", model)).startswith(("claude-", "vertex_ai/", "projects/")):
        return None
    location = settings.get("GOOGLE_CLOUD_LOCATION") or ""
    return Vertex(switch, location if re.fullmatch("[a-z0-9-]+", location) else "global")


def _folders(agent_dir: Path, root: Path) -> list[Path]:
    """Return the folders of the repository that may hold the project's files, with the nearest to the agent first."""
    home = agent_dir.resolve()
    return [*(folder for folder in (home, *home.parents) if folder.is_relative_to(root)), Path.cwd(), root]


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError:  # The installer will say what is wrong with it.
        return {}


def _requirements_in(data: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each requirement of a pyproject.toml, after the options that select it."""
    project = data.get("project", {})
    yield from (((), text) for text in project.get("dependencies", ()))
    for option, lists in (
        ("--group", data.get("dependency-groups")),
        ("--extra", project.get("optional-dependencies")),
    ):
        for name, texts in (lists or {}).items():
            yield from (((option, name), text) for text in texts if isinstance(text, str))
