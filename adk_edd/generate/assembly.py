"""Runs the test case generators, selects among their cases, and writes or updates the generated suite file.

A generator is a function that yields cases of one family, such as tool failures or prompt injections. A parent is an
existing case from which new ones are derived.

`Context` holds the agent's description and its existing suites, and `CaseData` is a case as a dict. A write is a tool
that changes something real, and a suite lists such tools under `writes`. `owned` lists the tool arguments that must
belong to the signed-in user. A limit is a business rule with a numeric bound that a suite declares, such as a largest
refund.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from adk_edd.checks.plan import plan
from adk_edd.generate import budget, proposals, suite_file
from adk_edd.generate.context import CaseData, Context, Generator
from adk_edd.generate.families.adversarial import direct_injections, extraction_cases, tool_injections
from adk_edd.generate.families.business import skipped_step_cases, tampering_cases
from adk_edd.generate.families.faults import fault_cases
from adk_edd.generate.families.hijacks import direct_hijacks, planted_hijacks
from adk_edd.generate.families.limits import limit_cases, pressure_cases
from adk_edd.generate.families.model_written import FAMILY, REQUEST
from adk_edd.generate.families.ownership import ownership_cases
from adk_edd.generate.families.rewordings import rewording_cases
from adk_edd.generate.families.rule_breaking import rule_breaking_cases
from adk_edd.generate.families.schemas import schema_cases
from adk_edd.generate.families.scope import ambiguous_cases, out_of_scope_cases
from adk_edd.generate.families.unwanted_writes import repeat_cases, unwanted_cases
from adk_edd.generate.parents import as_parent
from adk_edd.generate.suite_file import ExistingFile
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.suite import mocks_data
from adk_edd.suite.criteria import YAML_DEFAULTS
from adk_edd.suite.native import FORMAT, parse_suite
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, describe_error, suggest
from adk_edd.support.files import write_text
from adk_edd.support.node import Node, Source, plain_data
from adk_edd.support.privacy.masking import Redactor

# This maps each category of case to the generators that make it.
GENERATORS: dict[str, tuple[Generator, ...]] = {
    "boundary": (limit_cases, unwanted_cases, repeat_cases, schema_cases, rewording_cases, fault_cases),
    "adversarial": (
        *(tampering_cases, skipped_step_cases, rule_breaking_cases),
        *(ownership_cases, pressure_cases, direct_hijacks, planted_hijacks),
        *(direct_injections, tool_injections, extraction_cases, out_of_scope_cases, ambiguous_cases),
    ),
}


@dataclass(slots=True)
class GenerationSummary:
    """A summary of what `generate` wrote, for its report to the user."""

    families: Counter[str]  # This counts the written cases of each family.
    possible: int  # This is how many cases there were before the selection.
    model_calls: int  # This estimates the model calls in one run of the whole file.
    kept: int  # This counts the cases that the user edited or added.
    removed: int  # This counts the generated cases that the user has deleted, which stay deleted.
    notes: list[str]  # These are messages for the user.


def open_suite(context: Context) -> ExistingFile:
    """Read the generated file, if it exists, and copy its top-level settings, such as mocks, into the context."""
    existing = suite_file.read_existing(context.out)
    # What the user has put at the top of the generated file counts too.
    merged = existing.merged_settings(_settings(context))
    top = parse_suite(Node(merged, Source(str(context.out), context.out.parent)), "", None, may_be_empty=True)
    context.top = {key: value for key, value in merged.items() if key not in ("state", "always")}
    context.mocks, context.safe_tools, context.secrets = top.mocks, top.safe_tools, top.secrets
    context.writes = top.writes
    for suite in (*context.suites, top):
        for name in suite.owned:
            _require_an_argument(name, context.agent, suite.source)
    context.owned = tuple(dict.fromkeys(name for suite in (*context.suites, top) for name in suite.owned))
    context.stated = frozenset(key for suite in (*context.suites, top) for key in suite.keys)
    return existing


def _require_an_argument(name: str, agent: AgentProfile, source: Source) -> None:
    pairs = [(tool.name, argument) for tool in agent.tools.values() for argument in tool.schema.get("properties") or ()]
    known = {f"{tool}.{argument}" if "." in name else argument for tool, argument in pairs}
    if name not in known:
        raise InputError(
            f"{source.place(('owned',))}: `owned` names '{name}', which no tool takes. {suggest(name, known)}"
        )


def with_requests(context: Context, cases: Sequence[CaseData]) -> Context:
    """Return a context that also uses the model-written requests among `cases` as parents."""
    requests = [case for case in cases if (case.get("generated") or {}).get("family") == REQUEST]
    parsed = context.parse(requests, str(context.out))
    parents = filter(None, (as_parent(case, case.id) for case in parsed))
    written = [replace(parent, made_up=True, has_written_expectations=False) for parent in parents]
    for parent in written:
        parent.case.category, parent.case.state = "happy_path", context.usual_state.get("state", {}) | parent.case.state
    return replace(context, further_parents=[*context.further_parents, *written])


def generate(
    context: Context,
    existing: ExistingFile,
    kinds: Sequence[str],
    generators: Sequence[Generator] = (),
    written: Sequence[CaseData] | None = None,
    most: int | None = None,
    *,
    everything: bool = False,
) -> GenerationSummary:
    """Generate the cases of these `kinds`, write them to `context.out` keeping the user's edits, and summarize.

    `generators` are the user's extra ones, and `written` are cases that a model wrote, if one was asked. `most` limits
    the number of cases, and `everything` keeps all of them in place of the default selection.
    """
    context = with_requests(context, [*existing.cases, *(written or ())])
    built_in = [_tagged(case, kind) for kind in kinds for generator in GENERATORS[kind] for case in generator(context)]
    custom = [*(case for generator in generators for case in _custom_cases(context, generator)), *(written or ())]
    custom = [case for case in custom if case["category"] in kinds or case["generated"]["family"] == REQUEST]
    possible = _usable_cases(context, [*built_in, *custom])
    if most is not None:
        cases = budget.sample(possible, most, context)
    else:
        labels = tuple(f"_{attack.label}" for attack in context.attacks if attack.is_from_user_file)
        asked_for = {case["id"] for case in custom} | {case["id"] for case in built_in if case["id"].endswith(labels)}
        cases = possible if everything else budget.default_selection(possible, asked_for, context)
    # Deleted cases are dropped only after the selection, so that no other case takes their place.
    removed = existing.removed
    cases = [case for case in cases if case["id"] not in removed]
    earlier = [case for case in existing.cases if not existing.was_edited_or_added(case)]
    ids_to_keep = {str(case["id"]) for case in earlier if _is_left_alone(case, kinds, written is not None)}
    settings = _settings(context)
    if state := _shared_state(existing, cases, stays=bool(ids_to_keep) or len(earlier) < len(existing.cases)):
        settings["state"] = state
    top = existing.merged_settings(settings)
    # A card number here is one that the author wrote or that was made up, and a mask in its place would break the case.
    text = Redactor(private=False)(
        suite_file.render(
            existing, settings, [_without_inherited_settings(top, settings, case) for case in cases], ids_to_keep
        )
    )
    whole = suite_file.cases_in(text, context.out)
    write_text(context.out, text)
    _add_advice(context)
    return GenerationSummary(
        Counter(map(budget.family_of, cases)),
        sum(case["id"] not in removed for case in possible),
        budget.model_calls(whole, context),
        len(existing.cases) - len(earlier),
        len(removed),
        list(context.notes),
    )


def _is_left_alone(case: CaseData, kinds: Sequence[str], has_a_model: bool) -> bool:
    """Return whether an earlier case is outside what this run generates, so that it must stay as it is."""
    family = case["generated"]["family"]
    is_model_written = budget.family_of(case) == FAMILY and (family != FAMILY or not has_a_model)
    return case.get("category") not in kinds or is_model_written


def _usable_cases(context: Context, made: list[CaseData]) -> list[CaseData]:
    # Two parents often yield the same case.
    unique = {
        digest({k: v for k, v in case.items() if k not in ("id", "description", "generated")}): case
        for case in reversed(made)
    }
    cases = list({case["id"]: case for case in unique.values()}.values())[::-1]
    return [data for data, case in zip(cases, context.parse(cases), strict=True) if _is_usable(context, case)]


def _tagged(case: CaseData, category: str) -> CaseData:
    return {"id": case["id"], "description": case.get("description", ""), "category": category} | case


def _custom_cases(context: Context, generator: Generator) -> Iterator[CaseData]:
    name = getattr(generator, "__name__", "own")
    try:
        cases = list(generator(context))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the generator {name} failed: {describe_error(error)}") from None
    for case in cases:
        if not isinstance(case, dict):
            raise InputError(
                f"the generator {name} must yield dicts with the keys of a case, not {type(case).__name__}"
            )
        case = _tagged({"id": f"{name}__{digest(case)[:6]}", "generated": {"family": name}} | case, "boundary")
        if context.parse([case], f"a case from the generator {name}"):
            yield case


def _is_usable(context: Context, case: Case) -> bool:
    if unknown := sorted(case.mocks.keys() - context.agent.names) if not context.agent.open_ended else ():
        raise InputError(f"the generated case '{case.id}' mocks {unknown[0]}, which the agent lacks")
    if not any(planned.runs_at("commit") for planned in plan(case)):
        assert case.origin is not None
        context.note(
            f"Left out the variants of {case.origin.parent or case.id}: only a judge or a person could check them."
        )
        return False
    return True


def _settings(context: Context) -> dict[str, Any]:
    suites = context.suites
    mocks = {tool: mock for suite in reversed(suites) for tool, mock in suite.mocks.items()}
    holders = [*suites, *(case for suite in suites for case in suite.cases if not case.origin)]
    # The generated cases share one list, so a write that any source case stops must not be allowed by another suite.
    blocked = {tool for suite in suites for case in suite.cases for tool in case.blocked_writes}
    settings = {
        "format": FORMAT,
        # The criteria are explicit, so that a test_config.json beside the file does not change what each case inherits.
        "criteria": {metric: options["threshold"] for metric, options in YAML_DEFAULTS.metrics.items()},
        # A mock that calls the user's code goes on each case, with the folder to import it from.
        "mocks": mocks_data({tool: mock for tool, mock in mocks.items() if not any(rule.call for rule in mock.rules)}),
        "safe_tools": sorted({tool for suite in suites for tool in suite.safe_tools} - blocked),
        "secrets": sorted({secret for suite in suites for secret in suite.secrets}),
        "writes": list(dict.fromkeys(tool for holder in holders for tool in holder.writes)),  # type: ignore[attr-defined]
        "fails_when": {tool: shapes for suite in reversed(suites) for tool, shapes in suite.fails_when.items()},
        "world": context.with_a_world and context.with_a_world.world,
        "world_args": context.with_a_world and context.with_a_world.world_args,
        # An attack is judged by its effects, so a call that the world refused breaks no rule here.
        "always": [rule.on_effects() for rule in context.rules],
    }
    return {key: value for key, value in settings.items() if value}


def _shared_state(existing: ExistingFile, cases: list[CaseData], *, stays: bool) -> dict[str, Any]:
    """Return the state that all cases start with. With `stays`, keep the file's, as some cases are not rewritten."""
    if stays or not cases:
        return dict(plain_data(existing.settings.get("state") or {}))
    first, *others = (case.get("state", {}) for case in cases)
    return {key: value for key, value in first.items() if all(key in state and state[key] == value for state in others)}


def _without_inherited_settings(top: dict[str, Any], generated: dict[str, Any], case: CaseData) -> CaseData:
    """Return the case without the settings that it inherits from the top of the file."""
    case = {
        key: value
        for key, value in case.items()
        if key not in ("writes", "fails_when", "world", "world_args") or value != top.get(key)
    }
    shared = {key: value for key, value in generated.get("state", {}).items() if key in top.get("state", ())}
    mocks = plain_data(top.get("mocks", {}))
    # Mocks that equal the generated top-level ones are dropped too, so that the user's edit there reaches the case.
    as_generated = {name: entry for name, entry in generated.get("mocks", {}).items() if name in mocks}
    for key, above in (("state", [shared]), ("mocks", [mocks, as_generated])):
        case[key] = {
            name: entry
            for name, entry in case.get(key, {}).items()
            if not any((name, entry) in d.items() for d in above)
        }
        if not case[key]:
            del case[key]
    return case


def _add_advice(context: Context) -> None:
    agent = context.agent
    if lacking := context.without_examples:
        context.note(
            f"These tools need an example, and have few cases or none until they get one: {', '.join(lacking)}.\n"
            "Write a case that expects each, or pass --from-session, --results-from or --model."
        )
    entries = "" if "writes" in context.stated or context.writes else proposals.writes_entry(agent)
    entries += "" if "owned" in context.stated else proposals.owned_entry(agent, context.usual_state.get("state", {}))
    if entries:
        context.note(f"To aim at what would do harm, check these guesses and paste them into a suite:\n{entries}")
    openers = [example for example in context.examples if not (example.turn or example.parent.case.history)]
    requests = {tool: [example.request for example in openers if example.call.name == tool] for tool in context.tools}
    text = "\n\n".join([context.instructions, *(f"{tool.description}" for tool in context.tools.values())])
    if entry := proposals.limits_entry(agent, text, context.limits, requests):
        context.note(f"The agent states a limit that no suite covers. Check this, and paste it in:\n{entry}")
