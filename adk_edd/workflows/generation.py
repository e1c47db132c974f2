"""Generating a suite, or generating it again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from adk_edd.generate import assembly, suite_file
from adk_edd.generate.context import Context, Generator, read_attacks
from adk_edd.generate.model_written import FAMILY, model_written_cases
from adk_edd.model.case import Suite
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import Run
from adk_edd.model.suite import mocks_data
from adk_edd.suite.criteria import YAML_DEFAULTS
from adk_edd.suite.native import FORMAT, parse_suite
from adk_edd.support.files import write_text
from adk_edd.support.masking import Redactor
from adk_edd.support.node import Node, Source


@dataclass(slots=True)
class Generation:
    out: Path
    kinds: Sequence[str] = tuple(assembly.GENERATORS)
    seed: int = 0
    max_cases: int | None = None
    attack_files: Sequence[Path] = ()
    generators: Sequence[Generator] = ()
    model: Any = None
    results_from: Run | None = None


@dataclass(slots=True)
class Generated:
    families: Counter[str]
    kept: int  # the user's edits and additions
    removed: int
    notes: list[str] = field(default_factory=list)


def generate(profile: AgentProfile, suites: Sequence[Suite], request: Generation) -> Generated:
    existing = suite_file.read_existing(request.out)
    suites = [suite for suite in suites if not suite.generated]
    settings = _settings(suites)
    # What the user has put at the top of the generated file counts too.
    own = Node(existing.merged_settings(settings), Source(str(request.out), request.out.parent))
    top = parse_suite(own, "", None, may_be_empty=True)
    attacks = read_attacks(request.attack_files)
    context = Context(profile, suites, attacks, request.seed, request.out, request.results_from, top.mocks)
    context.safe_tools, context.secrets = top.safe_tools, top.secrets

    generators = list(request.generators)
    if request.model:
        generators.append(partial(model_written_cases, model=request.model))
    removed = existing.removed
    cases = [case for case in assembly.make_cases(context, request.kinds, generators) if case["id"] not in removed]
    if request.max_cases is not None:
        cases = assembly.sample(cases, request.max_cases, context)
    earlier = [case for case in existing.cases if not existing.is_users(case)]
    untouched = {
        str(case["id"])
        for case in earlier
        if case["category"] not in request.kinds or (case["generated"]["family"] == FAMILY and not request.model)
    }
    write_text(request.out, Redactor()(suite_file.render(existing, settings, cases, untouched)))
    families = Counter(case["generated"]["family"].partition(".")[0] for case in cases)
    return Generated(families, len(existing.cases) - len(earlier), len(removed), list(context.notes))


def _settings(suites: Sequence[Suite]) -> dict[str, Any]:
    mocks = {tool: mock for suite in reversed(suites) for tool, mock in suite.mocks.items()}
    settings = {
        "format": FORMAT,
        # Stated, so that a test_config.json beside the file does not change what each case inherits.
        "criteria": {metric: options["threshold"] for metric, options in YAML_DEFAULTS.metrics.items()},
        # A mock that calls the user's code goes on each case, with the folder to import it from.
        "mocks": mocks_data({tool: mock for tool, mock in mocks.items() if not any(rule.call for rule in mock.rules)}),
        "safe_tools": sorted({tool for suite in suites for tool in suite.safe_tools}),
        "secrets": sorted({secret for suite in suites for secret in suite.secrets}),
    }
    return {key: value for key, value in settings.items() if value}
