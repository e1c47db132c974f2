"""A GitHub Actions workflow for the three stages."""

import json
import posixpath
import shlex

_JOB = """\
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the agent's requirements, which must list adk-edd
        run: |
          {install}"""

_WORKFLOW = """\
# The commit stage on every push, the pr stage on pull requests, and the release stage on tags.
# A pull request is compared with the default branch's latest run. Drop --no-real-tools to let unmocked tools run.
name: {name}

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read
  actions: read

env:
  AGENT: {agent}
  SUITES: {suites}
  GOOGLE_API_KEY: ${{{{ secrets.GOOGLE_API_KEY }}}} # or whatever your model needs

jobs:
  commit:
    if: github.event_name == 'push' && github.ref_type == 'branch'
{job}
      - run: adk-edd eval "$AGENT" "$SUITES" --stage commit --no-real-tools

  baseline:
    if: github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
{job}
      - run: adk-edd eval "$AGENT" "$SUITES" --stage pr --no-real-tools --keep-going --json run.json
      - uses: actions/upload-artifact@v4
        if: ${{{{ !cancelled() }}}} # a run with failures is a baseline too
        with:
          name: baseline
          path: run.json

  pr:
    if: github.event_name == 'pull_request'
{job}
      - name: Fetch the baseline
        env:
          GH_TOKEN: ${{{{ github.token }}}}
          BRANCH: ${{{{ github.event.repository.default_branch }}}}
        run: |
          runs=$(gh run list --workflow "$GITHUB_WORKFLOW" --branch "$BRANCH" --event push \\
            --json databaseId --jq '.[].databaseId') || runs=""
          for id in $runs; do
            if gh run download "$id" --name baseline --dir "$RUNNER_TEMP/baseline"; then exit 0; fi
          done
          echo "::warning::There is no baseline, so every case must pass."
      - name: Evaluate
        run: |
          flags=(--stage pr --no-real-tools --json run.json --markdown "$RUNNER_TEMP/summary.md")
          if [ -f "$RUNNER_TEMP/baseline/run.json" ]; then flags+=(--baseline "$RUNNER_TEMP/baseline/run.json"); fi
          status=0
          adk-edd eval "$AGENT" "$SUITES" "${{flags[@]}}" || status=$?
          if [ -f "$RUNNER_TEMP/summary.md" ]; then cat "$RUNNER_TEMP/summary.md" >> "$GITHUB_STEP_SUMMARY"; fi
          exit "$status"
      - uses: actions/upload-artifact@v4
        if: ${{{{ !cancelled() }}}}
        with:
          name: pr-run
          path: run.json

  release:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
{job}
      # Exit code 4 means that tier 3 waits for a person: hand them the release-run artifact.
      - run: adk-edd eval "$AGENT" "$SUITES" --stage release --no-real-tools --json run.json
      - uses: actions/upload-artifact@v4
        if: ${{{{ !cancelled() }}}}
        with:
          name: release-run
          path: run.json
"""


def workflow(name: str, agent: str, suites: str, requirements: str) -> str:
    """The paths are relative to the repository. `requirements` is a requirements file or a pyproject.toml."""
    folder = posixpath.dirname(requirements)
    source = [f"./{folder}" if folder else "."] if requirements.endswith(".toml") else ["-r", requirements]
    job = _JOB.format(install=shlex.join(["pip", "install", *source]))
    agent, suites = (json.dumps(path, ensure_ascii=False) for path in (agent, suites))
    return _WORKFLOW.format(name=name, agent=agent, suites=suites, job=job)
