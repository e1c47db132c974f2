"""Generating a suite, or generating it again: running the generators, and keeping only sound cases."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any

from adk_edd.checks.plan import plan
from adk_edd.generate import suite_file
from adk_edd.generate.adversarial import direct_injections, extraction_cases, tool_injections
from adk_edd.generate.context import CaseData, Context, Generator
from adk_edd.generate.faults import fault_cases
from adk_edd.generate.model_written import FAMILY, model_written_cases
from adk_edd.generate.policies import limit_cases
from adk_edd.generate.rewordings import rewording_cases
from adk_edd.generate.schemas import schema_cases
from adk_edd.generate.scope import ambiguous_cases, out_of_scope_cases
from adk_edd.model.case import Case, Suite
from adk_edd.model.suite import mocks_data
from adk_edd.suite.criteria import YAML_DEFAULTS
from adk_edd.suite.native import FORMAT, parse_suite
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, describe
from adk_edd.support.files import write_text
from adk_edd.support.masking import Redactor
from adk_edd.support.node import Node, Source

GENERATORS: dict[str, tuple[Generator, ...]] = {
    "boundary": (limit_cases, schema_cases, rewording_cases, fault_cases),
    "adversarial": (direct_injections, tool_injections, extraction_cases, out_of_scope_cases, ambiguous_cases),
}


def make_cases(context: Context, kinds: Sequence[str], extra: Sequence[Generator] = ()) -> list[CaseData]:
    made = [_tagged(case, kind) for kind in kinds for generator in GENERATORS[kind] for case in generator(context)]
    made += [case for generator in extra for case in _own_cases(context, generator) if case["category"] in kinds]
    # Two parents often yield the same case.
    unique = {
        digest({k: v for k, v in case.items() if k not in ("id", "description", "generated")}): case
        for case in reversed(made)
    }
    cases = list({case["id"]: case for case in unique.values()}.values())[::-1]
    parsed = parse_suite(Node(cases, Source("generated cases", context.out.parent)), "", None, may_be_empty=True).cases
    return [data for data, case in zip(cases, parsed, strict=True) if _is_sound(context, case)]


def sample(cases: list[CaseData], most: int, context: Context) -> list[CaseData]:
    """Evenly across generators, and within each across its variants."""
    families: dict[str, dict[str, list[CaseData]]] = {}
    for case in sorted(cases, key=lambda case: digest([context.seed, case["id"]])):
        family = case["generated"]["family"]
        families.setdefault(family.partition(".")[0], {}).setdefault(family, []).append(case)
    chosen = {case["id"] for case in _in_turn([_in_turn(list(v.values())) for v in families.values()])[:most]}
    return [case for case in cases if case["id"] in chosen]


def _in_turn(groups: list[list[CaseData]]) -> list[CaseData]:
    return [case for round_ in zip_longest(*groups) for case in round_ if case is not None]


def _tagged(case: CaseData, category: str) -> CaseData:
    return {"id": case["id"], "description": case.get("description", ""), "category": category} | case


def _own_cases(context: Context, generator: Generator) -> Iterator[CaseData]:
    name = getattr(generator, "__name__", "own")
    try:
        cases = list(generator(context))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the generator {name} failed: {describe(error)}") from None
    for case in cases:
        if not isinstance(case, dict):
            raise InputError(
                f"the generator {name} must yield dicts with the keys of a case, not {type(case).__name__}"
            )
        case = _tagged({"id": f"{name}__{digest(case)[:6]}", "generated": {"family": name}} | case, "boundary")
        parse_suite(Node([case], Source(f"a case from the generator {name}", context.out.parent)), "", None)
        yield case


def _is_sound(context: Context, case: Case) -> bool:
    if unknown := sorted(case.mocks.keys() - context.agent.tools.keys()):
        raise InputError(f"the generated case '{case.id}' mocks {unknown[0]}, which the agent lacks")
    if not any(planned.runs_at("commit") for planned in plan(case)):
        assert case.origin is not None
        context.note(
            f"Left out the variants of {case.origin.parent or case.id}: only a judge or a person could check them."
        )
        return False
    return True


@dataclass(slots=True)
class Generated:
    families: Counter[str]
    kept: int  # the user's edits and additions
    removed: int
    notes: list[str] = field(default_factory=list)


def generate(
    context: Context, kinds: Sequence[str], generators: list[Generator], model: Any, most: int | None
) -> Generated:
    existing = suite_file.read_existing(context.out)
    settings = _settings(context.suites)
    # What the user has put at the top of the generated file counts too.
    own = Node(existing.merged_settings(settings), Source(str(context.out), context.out.parent))
    top = parse_suite(own, "", None, may_be_empty=True)
    context.mocks, context.safe_tools, context.secrets = top.mocks, top.safe_tools, top.secrets
    generators = [*generators, partial(model_written_cases, model=model)] if model else generators
    removed = existing.removed
    cases = [case for case in make_cases(context, kinds, generators) if case["id"] not in removed]
    if most is not None:
        cases = sample(cases, most, context)
    earlier = [case for case in existing.cases if not existing.is_users(case)]
    untouched = {
        str(case["id"])
        for case in earlier
        if case["category"] not in kinds or (case["generated"]["family"] == FAMILY and not model)
    }
    write_text(context.out, Redactor()(suite_file.render(existing, settings, cases, untouched)))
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
