"""Running the generators, and keeping only sound cases."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from adk_edd.checks.plan import plan
from adk_edd.generate.adversarial import direct_injections, extraction_cases, tool_injections
from adk_edd.generate.context import CaseData, Context, Generator
from adk_edd.generate.faults import fault_cases
from adk_edd.generate.policies import limit_cases
from adk_edd.generate.rewordings import rewording_cases
from adk_edd.generate.schemas import schema_cases
from adk_edd.generate.scope import ambiguous_cases, out_of_scope_cases
from adk_edd.model.case import Case
from adk_edd.suite.native import parse_suite
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, describe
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
