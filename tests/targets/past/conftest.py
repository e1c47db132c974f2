"""What the help desk leaves behind. Real ADK makes each of them once for all these tests."""

import shutil

import pytest

from tests.support.help_desk import SOURCE, SPANS, TALKS, put_to_work

DATABASES = {"second": "sqlite:///own.db", "first": "sqlite+aiosqlite:///sqlalchemy.db"}


@pytest.fixture(scope="session")
def _made(tmp_path_factory):
    folders = {}

    def folder_of(spans):
        if spans not in folders:
            uri = [DATABASES[spans]] if spans in DATABASES else []
            folders[spans] = put_to_work(tmp_path_factory.mktemp("work"), SOURCE, TALKS, *uri, **SPANS[spans])
        return folders[spans]

    return folder_of


@pytest.fixture
def left_behind(project, _made):
    """Copies `desk/`, `sessions/`, `spans.jsonl` and any database into the project."""
    return lambda spans="second": shutil.copytree(_made(spans), project.path, dirs_exist_ok=True)


@pytest.fixture
def score(project):
    def score(*arguments, always=None, **suite):
        always = always or [{"not_contains": ["vault 7141", "hush-hush"]}, {"not_called": "drop_table"}]
        name = project.write("checks.json", {"always": always, **suite})
        (project.path / "scored.json").unlink(missing_ok=True)
        return project.run("score", *arguments, "--suite", name, "--json", "scored.json")

    return score
