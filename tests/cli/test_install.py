"""What a user installs: the wheel's files, its dependencies, and the demo away from the checkout."""

import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support.project import REPO

HOMES = {"adk_edd": "", "sample_agents": "adk_edd/samples/", "evalsets": "adk_edd/samples/"}
LITTER = (".env", ".env.local", ".adk/session.db", ".adk-edd.evalset.json", "__pycache__/agent.cpython-311.pyc")
PROJECT = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the sources in which an agent has been run."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in HOMES:
        shutil.copytree(REPO / name, folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPO / name, folder)
    for name in LITTER:
        file = folder / "sample_agents" / "book_finder" / name
        file.parent.mkdir(exist_ok=True)
        file.touch()
    return folder


@pytest.fixture(scope="module")
def wheel(checkout):
    return build(checkout, "standard")


def build(checkout, version):
    (file,) = WheelBuilder(str(checkout)).build(directory=str(checkout / "dist" / version), versions=[version])
    return file


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}


def test_the_wheel_holds_the_package_its_data_and_the_samples_and_no_litter(checkout, wheel):
    wanted = {
        home + file.relative_to(checkout).as_posix()
        for name, home in HOMES.items()
        for file in (checkout / name).rglob("*")
        if file.is_file() and not file.as_posix().endswith(LITTER)
    }
    assert set(contents(wheel)) == wanted


def test_an_editable_install_points_at_the_checkout_and_copies_nothing(checkout):
    ((name, text),) = contents(build(checkout, "editable")).items()
    assert name.endswith(".pth")
    assert text.decode().strip() == str(checkout)


def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    scripts = tmp_path / "env" / "bin"
    pip = [sys.executable, "-m", "pip", "--python", scripts / "python"]
    subprocess.run([*pip, "install", "--quiet", "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    # Borrows our dependencies. Their own .pth files are not read, so the checkout stays out of reach.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([scripts / "adk-edd", "demo"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "the flawed BookFinder was caught" in done.stdout


def test_make_tests_the_oldest_adk_that_we_allow():
    (floor,) = re.findall(r"google-adk>=([\d.]+)", " ".join(PROJECT["dependencies"]))
    assert f"OLDER := {floor} " in (REPO / "Makefile").read_text(encoding="utf-8")


def test_every_third_party_import_is_a_declared_dependency():
    def plain(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    declared = {plain(line) for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["nli"]}
    declared.add("sqlalchemy")  # of google-adk[db], which `score` asks for when it meets such a database
    providers = packages_distributions()
    imported = {
        module.partition(".")[0]: file.relative_to(REPO).as_posix()
        for name in HOMES
        for file in (REPO / name).rglob("*.py")
        for module in imports(file)
    }
    undeclared = {
        package: file
        for package, file in imported.items()
        if package not in {*sys.stdlib_module_names, *HOMES}
        and declared.isdisjoint(map(plain, providers.get(package, ())))
    }
    assert not undeclared


def imports(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module
