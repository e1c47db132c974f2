"""A GitHub Actions workflow for the three stages."""

import json
import posixpath
import shlex
from string import Template


class _Text(Template):
    delimiter = "%"  # braces and dollars belong to the shell and to GitHub


_SET_UP = _Text("""\
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the agent's requirements, which must list adk-edd
        run: |
          %install""")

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
          if [ "$status" = 2 ]; then echo "::error::Nothing was evaluated, and the log says why. $ADVICE"; fi%ending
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
  actions: read

env:
  AGENT: %agent
  SUITES: %suites
  GOOGLE_API_KEY: ${{ secrets.GOOGLE_API_KEY }} # or whatever your model needs
  JUDGE: ${{ vars.ADK_EDD_JUDGE }} # the model that scores rubrics, unless [tool.adk-edd] names one
  ADVICE: >-
    The model's key is the repository secret GOOGLE_API_KEY. A rubric's judge is the repository variable ADK_EDD_JUDGE.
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


def workflow(name: str, agent: str, suites: str, requirements: str) -> str:
    """The paths are relative to the repository. `requirements` is a requirements file or a pyproject.toml."""
    folder = posixpath.dirname(requirements)
    source = [f"./{folder}" if folder else "."] if requirements.endswith(".toml") else ["-r", requirements]
    return _WORKFLOW.substitute(
        name=name,
        agent=json.dumps(agent, ensure_ascii=False),
        suites=json.dumps(suites, ensure_ascii=False),
        set_up=_SET_UP.substitute(install=shlex.join(["pip", "install", *source])),
        fetch=_FETCH,
        commit=_evaluate("--stage commit", "run-commit.json", _NOTHING_AT_COMMIT),
        pr=_evaluate("--stage pr --num_runs 3 --keep-going", "run.json"),
        release=_evaluate("--stage release", None, _WAITS_FOR_REVIEW),
        keep_baseline=_KEEP.substitute(name="baseline", path="|\n            run.json\n            run-commit.json"),
        keep_pr=_KEEP.substitute(name="pr-run", path="run.json"),
        keep_release=_KEEP.substitute(name="release-run", path="run.json"),
    )


def _evaluate(flags: str, baseline: str | None, ending: str = "") -> str:
    return _EVALUATE.substitute(
        flags=flags, baseline=_AGAINST.substitute(file=baseline) if baseline else "", ending=ending
    )
