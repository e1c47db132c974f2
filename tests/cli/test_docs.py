"""The manual is run. Each page gets a fresh copy of the samples, and its blocks go in order.

| block | must |
|---|---|
| sh | exit 0 on every line, or N where the line ends in `# exit N` |
| python | run, in one namespace for the page |
| yaml, csv | load and fit the published schema, if it is a suite |
| toml | parse |
| console | parse, on each line that starts with `adk-edd` |

The guides, which are getting started and the how-to pages, also get the agent of tests/support/guide_shop.py. There, a
yaml or python block that starts with `# FILE` is saved as that file, and a text block is added to the agent's
instruction.
"""

import csv
import json
import os
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from urllib.parse import unquote

import click
import jsonschema
import pytest
import yaml

from adk_edd.checks.registry import CHECKS
from adk_edd.cli import COMMANDS, main
from adk_edd.suite.loading import load_suite
from tests.support import guide_shop
from tests.support.project import REPO

PAGES = [REPO / "README.md", REPO / "CHANGELOG.md", *sorted(REPO.glob("docs/**/*.md"))]
GETTING_STARTED = REPO / "docs/getting-started.md"
HOW_TO = sorted(REPO.glob("docs/how-to/*.md"))
GUIDES = [GETTING_STARTED, *HOW_TO]
SCHEMA = json.loads((REPO / "docs/suite.schema.json").read_text(encoding="utf-8"))
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FLAG = re.compile(r"(?<![\w#-])--[a-z][\w-]*")
OTHER_PROGRAMS_FLAGS = {"--save_session", "--session_id", "--session_service_uri", "--eval_storage_uri"}  # ADK's
OTHER_PROGRAMS_FLAGS |= {"--cached"}  # This one is Git's.
OTHER_PROGRAMS_FLAGS |= {"--destination_format", "--format", "--max_rows"}  # These belong to bq.

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Each block's place, language and text."""
    text = page.read_text(encoding="utf-8")
    for block in FENCE.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        yield f"{page.name}:{line}", block[2], re.sub(f"(?m)^{block[1]}", "", block[3])


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def command_lines(text):
    lines = (line.strip().removeprefix("$ ") for line in text.replace("\\\n", " ").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def words_of(line):
    """The first command of a line, and whether it takes a shell to run the line."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    end = next((index for index, word in enumerate(words) if word and set(word) <= set("<>|&;")), len(words))
    return words[:end], end < len(words) or bool(re.search(r"[*$]", "".join(words)))


def command(name):
    found = main.get_command(click.Context(main), name)
    assert found, f"there is no command '{name}'"
    return found


def flags_of(command):
    return {flag for option in command.params for flag in option.opts + option.secondary_opts} | {"--help"}


def run_sh(project, text):
    """Run each line, check its exit code, and yield its outcome."""
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line in command_lines(text):
        words, needs_a_shell = words_of(line)
        if words[0] == "adk-edd" and not needs_a_shell:
            outcome = project.run(*words[1:])
        else:
            outcome = project.execute("sh", "-c", line)
        stated = re.search(r"# exit (\d+)$", line)
        assert outcome.exit_code == (int(stated[1]) if stated else 0), f"{line}\n{outcome!r}"
        yield outcome


def parse_console(text):
    for line in command_lines(text):
        if not line.startswith("adk-edd "):
            continue
        _, name, *args = words_of(line)[0]
        if name in flags_of(main):
            continue
        # The parser alone, because the files that an example names do not exist.
        context = click.Context(command(name))
        values, extra, _ = context.command.make_parser(context).parse_args(args)
        assert not extra, f"{line}: unexpected {extra}"
        for parameter in context.command.params:
            value = values.get(parameter.name)
            given = [item for item in (value if isinstance(value, list | tuple) else [value]) if isinstance(item, str)]
            assert given or not parameter.required or "--help" in args, f"{line}: {parameter.name} is missing"
            for item in () if isinstance(parameter.type, click.Path | click.File) else given:
                parameter.type.convert(item, parameter, context)


def load_example(project, language, text):
    if language == "csv":
        header = next(csv.reader(text.splitlines()))
        if "input" not in header:
            return
    else:
        data = yaml.safe_load(text)
        if isinstance(data, dict) and data.keys() & {"jobs", "steps", "strategy"}:  # a CI workflow
            return
        jsonschema.validate(data, SCHEMA)
    load_suite(project.path / project.write(f"example.{language}", text))


def save_named_file(project, text):
    if named := re.match(r"# (\S+\.(?:yaml|py))\n", text):
        project.write(named[1], text)


def copy_samples(project):
    for name in ("sample_agents", "evalsets"):
        shutil.copytree(REPO / name, project.path / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))


def follow(page, project):
    """Do what the page says, block by block. Return the outcomes of its commands."""
    namespace, outcomes = {"__name__": "example"}, []
    for place, language, text in blocks(page):
        try:
            match language:
                case "sh":
                    # No test may call a provider, so a scripted model takes the place of the one that a guide names.
                    offline = text.replace("gemini-3.5-flash", "tests.support.guide_shop:cheaper_model")
                    outcomes += run_sh(project, offline if page in GUIDES else text)
                case "python":
                    exec(compile(text, place, "exec"), namespace)
                    save_named_file(project, text)
                case "yaml" | "csv":
                    load_example(project, language, text)
                    save_named_file(project, text)
                case "text" if page in GUIDES:
                    instruction = project.path / "my_agent/instruction.txt"
                    instruction.write_text(instruction.read_text() + text)
                case "toml":
                    tomllib.loads(text)
                case "console":
                    parse_console(text)
        except Exception as error:
            error.add_note(f"in the block at {place}")
            raise
    return outcomes


@pytest.mark.parametrize("page", [page for page in PAGES if page not in GUIDES], ids=lambda page: page.name)
def test_the_examples_work(page, project):
    copy_samples(project)
    follow(page, project)


def test_getting_started_finds_the_lie_and_then_confirms_the_fix(project):
    guide_shop.write_project(project)
    *_, before_the_fix, after_the_fix = follow(GETTING_STARTED, project)

    failed = [case for case, status in before_the_fix.statuses.items() if status == "fail"]
    assert {before_the_fix.check("no_false_success", case)["status"] for case in failed} == {"fail"}
    [shown] = re.findall(r"(?m)^FAIL generated:(\S+)", GETTING_STARTED.read_text(encoding="utf-8"))
    assert shown in failed
    before_the_fix.expect(1, guide_shop.LIE)
    assert {after_the_fix.statuses[case] for case in failed} == {"pass"}


@pytest.mark.parametrize("page", HOW_TO, ids=lambda page: page.name)
def test_the_steps_of_a_how_to_work(page, project):
    copy_samples(project)
    guide_shop.write_project(project)
    for _, language, text in blocks(GETTING_STARTED):
        if language == "yaml":
            save_named_file(project, text)
    assert follow(page, project)


def test_the_check_that_the_architecture_page_adds_passes_its_tests(monkeypatch):
    namespace = {"__name__": "example"}
    _, check, tests = (text for _, language, text in blocks(REPO / "docs/architecture.md") if language == "python")
    exec(check, namespace)
    exec(tests, namespace)
    monkeypatch.setitem(CHECKS, "max_words", namespace["MaxWords"])
    namespace["test_an_answer_at_the_limit_passes"]()
    namespace["test_a_longer_answer_fails"]()


def test_the_generated_reference_is_up_to_date():
    files = runpy.run_path(str(REPO / "docs/generate_reference.py"))["generated_files"]()
    stale = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `make docs`, and commit what it writes."


def test_the_index_links_to_every_page():
    index = REPO / "docs/index.md"
    linked = {index.parent / link for link in re.findall(r"\]\(([^)#]+)", prose(index))}
    assert not set(REPO.glob("docs/**/*.md")) - linked - {index}


@each_page
def test_every_source_path_exists(page):
    paths = re.findall(r"`((?:adk_edd|tests|benchmarks|docs)/[\w/]+\.py)`", prose(page))
    if page.name == "architecture.md":  # Its paths may also start inside the package.
        paths = re.findall(r"`(\w+/[\w/]*(?:\.py)?)`", prose(page))
    assert not [path for path in paths if not (REPO / path).exists() and not any(REPO.glob(f"adk_edd/**/{path}"))]


@each_page
def test_every_flag_exists(page, pytestconfig):
    text = page.read_text(encoding="utf-8")
    known = OTHER_PROGRAMS_FLAGS.union(flags_of(main), *(flags_of(command(name)) for name in COMMANDS))
    known.update(f"--{name.replace('_', '-')}" for name in vars(pytestconfig.option) if name.startswith("edd_"))
    for script in re.findall(r"benchmarks/\w+\.py", text):
        known.update(FLAG.findall((REPO / script).read_text(encoding="utf-8")))
    assert not set(FLAG.findall(text)) - known
    for name, rest in re.findall(r"`adk-edd ([a-z]+)([^`]*)`", prose(page)):
        assert not set(FLAG.findall(rest)) - flags_of(command(name)), f"adk-edd {name}{rest}"


@each_page
def test_every_link_resolves(page):
    def resolves(link):
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page)))
    assert not [link for link in links if ":" not in link and not resolves(link)]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
