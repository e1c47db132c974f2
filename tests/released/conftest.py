import shutil

import pytest

from tests.released.make_fixtures import PROJECT


@pytest.fixture
def released(project):
    """A project as the first release left it, but for its journal."""
    shutil.copytree(PROJECT, project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("stored", "__pycache__"))
    shutil.copytree(PROJECT / "stored", project.path, dirs_exist_ok=True)
    return project
