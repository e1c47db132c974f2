"""The template of the GitHub Actions workflow that `init` writes, with jobs for commits, pull requests and releases.

Each job runs the test cases at one stage (`commit`, `pr` or `release`), and later stages add costlier checks. A
baseline is an earlier run with which a new one is compared, so that only what got worse fails. `Installation` says how
the project installs its dependencies, and `Vertex` holds its Vertex AI settings.
"""

import json
import posixpath
import shlex
import textwrap
from string import Template

from adk_edd.workflows.project_setup import Installation, Vertex


class _Text(Template):
    delimiter = "%"  # Braces and dollars belong to the shell and to GitHub.


_CHECKOUT = """\
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12\""""

_REQUIRE_A_SOURCE = _Text("""\
      - name: Refuse to fetch another package that is named adk-edd # delete this step if your own index has ours
        run: |
          if ! grep -Eqi 'adk[-_]edd([^ ]* *@| *= *[{]|-[0-9].*[.]whl)' %file; then
            echo "::error::List adk-edd by its Git URL or its wheel, and not by its name alone."
            exit 1
          fi""")

_UV = "      - uses: astral-sh/setup-uv@v7"

_INSTALL = _Text("""\
      - name: Install the project's dependencies, which must include adk-edd
        run: |
%commands""")

_LOG_IN = """\
      - name: Log in to Vertex AI
        if: vars.GCP_WORKLOAD_IDENTITY_PROVIDER != ''
        uses: google-github-actions/auth@v3
        with:
          project_id: ${{ vars.GOOGLE_CLOUD_PROJECT }}
          workload_identity_provider: ${{ vars.GCP_WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.GCP_SERVICE_ACCOUNT }}"""

# The user must set these repository variables for the workflow to log in to Vertex AI.
VERTEX_VARIABLES = "GOOGLE_CLOUD_PROJECT, GCP_WORKLOAD_IDENTITY_PROVIDER and GCP_SERVICE_ACCOUNT"
_ABOUT_THE_KEY = "The model's key is the repository secret GOOGLE_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY."
_ABOUT_THE_LOGIN = f"The login to Vertex AI needs the repository variables {VERTEX_VARIABLES}."

_FETCH = """\
      - name: Fetch the baseline
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          runs=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$BRANCH" --event push \\
            --json databaseId --jq '.[].databaseId') || runs=""
          for id in $runs; do
            if [ "$id" = "$GITHUB_RUN_ID" ]; then continue; fi
            if gh run download "$id" --name baseline --dir "$RUNNER_TEMP/baseline"; then exit 0; fi
          done
          echo "::warning::There is no baseline, so every case must pass. The next push to $BRANCH makes one.\""""

_EVALUATE = _Text("""\
      - name: Evaluate
        run: |
          flags=(%flags --no-real-tools --json run.json --markdown "$RUNNER_TEMP/summary.md")
          if [ -n "$JUDGE" ]; then flags+=(--judge "$JUDGE"); fi%baseline
          status=0
          adk-edd eval "$AGENT" "$SUITES" "${flags[@]}" || status=$?
          if [ -f "$RUNNER_TEMP/summary.md" ]; then cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
          if [ "$status" = 2 ]; then echo "::error::Nothing was evaluated, and the log says why. $ADVICE"; fi
          if [ "$status" = 127 ]; then echo "::error::List adk-edd's Git URL among the dependencies."; fi%ending
          exit "$status\"""")
_AGAINST = _Text("""
          if [ -f "$RUNNER_TEMP/baseline/%file" ]; then flags+=(--baseline "$RUNNER_TEMP/baseline/%file"); fi""")
_NOTHING_AT_COMMIT = """
          if [ "$status" = 5 ]; then echo "::notice::No check ran at this stage. Rubrics run in pr."; status=0; fi"""
_WAITS_FOR_REVIEW = """
          if [ "$status" = 4 ]; then echo "::error::Run adk-edd review on the artifact release-run."; fi"""

_KEEP = _Text("""\
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: %name
          path: %path""")

_WORKFLOW = _Text("""\
# The commit stage on every push, the pr stage on pull requests, and the release stage on tags.
# All but a release are compared with the default branch's latest run. Drop --no-real-tools to let unmocked tools run.
name: %name

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read
  actions: read%permissions

env:
  AGENT: %agent
  SUITES: %suites
  GOOGLE_API_KEY: ${{ secrets.GOOGLE_API_KEY }} # set only the keys that your models need
  ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
  OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}%settings
  JUDGE: ${{ vars.ADK_EDD_JUDGE }} # the model that scores rubrics, in place of the agent's own
  ADVICE: >-
    %credentials
    A rubric's judge is the repository variable ADK_EDD_JUDGE.
    A pull request from a fork gets no secret: read it, and then push its branch to this repository.

jobs:
  commit:
    if: github.event_name == 'push' && github.ref_type == 'branch'
%set_up
%fetch
%commit

  baseline:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
%set_up
%fetch
%pr
      - name: Score the same traces at the commit stage, as that job's baseline
        if: ${{ !cancelled() }} # a run with failures is a baseline too
        run: |
          if [ -f run.json ]; then
            adk-edd rescore run.json "$SUITES" --stage commit --keep-going --json run-commit.json || true
          fi
%keep_baseline

  pr:
    if: github.event_name == 'pull_request'
%set_up
%fetch
%pr
%keep_pr

  release:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
%set_up
%release
%keep_release
""")


def workflow(name: str, agent: str, suites: str, installation: Installation, vertex: Vertex | None) -> str:
    """Return the text of the workflow. The paths are relative to the repository."""
    return _WORKFLOW.substitute(
        name=name,
        agent=json.dumps(agent, ensure_ascii=False),
        suites=json.dumps(suites, ensure_ascii=False),
        permissions="\n  id-token: write # for the login to Vertex AI" if vertex else "",
        settings=_vertex_settings(vertex) if vertex else "",
        credentials=_ABOUT_THE_LOGIN if vertex else _ABOUT_THE_KEY,
        set_up="\n".join([_CHECKOUT, *_installation_steps(installation), *([_LOG_IN] if vertex else [])]),
        fetch=_FETCH,
        commit=_evaluate("--stage commit", "run-commit.json", _NOTHING_AT_COMMIT),
        pr=_evaluate("--stage pr --num_runs 3 --keep-going", "run.json"),
        release=_evaluate("--stage release", None, _WAITS_FOR_REVIEW),
        keep_baseline=_KEEP.substitute(name="baseline", path="|\n            run.json\n            run-commit.json"),
        keep_pr=_KEEP.substitute(name="pr-run", path="run.json"),
        keep_release=_KEEP.substitute(name="release-run", path="run.json"),
    )


def _installation_steps(installation: Installation) -> list[str]:
    steps = []
    if installation.lacks_a_source:
        steps.append(_REQUIRE_A_SOURCE.substitute(file=shlex.quote(installation.file)))
    if installation.tool not in ("pip", "poetry"):
        steps.append(_UV)
    commands = textwrap.indent("\n".join(_install_commands(installation)), " " * 10)
    return [*steps, _INSTALL.substitute(commands=commands)]


def _install_commands(installation: Installation) -> list[str]:
    if installation.tool == "pip":
        return [shlex.join(["pip", "install", "-r", installation.file])]
    folder = posixpath.dirname(installation.file)
    commands = [shlex.join(["cd", f"./{folder}"])] if folder else []
    if installation.tool == "uv":
        sync = shlex.join(["uv", "sync", *(["--locked"] if installation.is_locked else []), *installation.selection])
        scripts = "uv run --no-sync python -c 'import sysconfig; print(sysconfig.get_path(\"scripts\"))'"
        return [*commands, sync, f'{scripts} >> "$GITHUB_PATH"']
    if installation.tool == "poetry":
        install = ["pipx install poetry", "poetry install --all-groups --all-extras"]
        return [*commands, *install, 'echo "$(poetry env info --path)/bin" >> "$GITHUB_PATH"']
    # pip cannot install the dependencies of a project that is not a package, and uv can.
    itself = ["."] if installation.tool == "pip_package" else []
    install = ["uv", "pip", "install", "--system", "-r", "pyproject.toml", *installation.selection, *itself]
    return [*commands, shlex.join(install)]


def _vertex_settings(vertex: Vertex) -> str:
    settings = {vertex.switch: '"true"'} if vertex.switch else {}
    settings |= {"GOOGLE_CLOUD_PROJECT": "${{ vars.GOOGLE_CLOUD_PROJECT }}", "GOOGLE_CLOUD_LOCATION": vertex.location}
    return "".join(f"\n  {name}: {value}" for name, value in settings.items())


def _evaluate(flags: str, baseline: str | None, ending: str = "") -> str:
    return _EVALUATE.substitute(
        flags=flags, baseline=_AGAINST.substitute(file=baseline) if baseline else "", ending=ending
    )
