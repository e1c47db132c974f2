"""What cases of every file form share: tags, their own settings, and the rules that make them sound."""

from collections.abc import Iterable

from adk_edd.checks.adk_criterion import AdkCriterion
from adk_edd.checks.plan import judges_the_answer, stated_checks
from adk_edd.core.case import Case
from adk_edd.core.matching import matcher_name
from adk_edd.core.node import Node
from adk_edd.core.written import CaseOptions
from adk_edd.suite.criteria import layered, parse_metrics
from adk_edd.suite.mocks import mocks_of


def apply_options(case: Case, written: CaseOptions, node: Node) -> None:
    case.tier, case.category, case.description = written.tier, written.category, written.description
    case.min_pass_rate = written.min_pass_rate
    if written.mocks:
        case.mocks = case.mocks | mocks_of(written.mocks, node.at("mocks"))
    if written.criteria is not None:
        criteria = node.at("criteria")
        own = parse_metrics(criteria, case.criteria.sections)
        if case.tier == 1 and (on_answer := next(filter(judges_the_answer, own), None)):
            criteria.fail(f"{on_answer} checks the answer, and tier 1 stops before there is one. Use tier 2.")
        case.criteria = layered(case.criteria)
        case.criteria.metrics |= own


def validate(case: Case, node: Node) -> Case:
    if not case.turns and case.scenario is None:
        node.fail(f"the case '{case.id}' has no turns")
    checks = [planned.check for planned in stated_checks(case)]
    if case.tier < 3 and not checks:
        hint = "criteria that need no reference" if case.scenario else "`expected`, `trajectory` or `checks`"
        node.fail(f"the case '{case.id}' checks nothing. Give it {hint}, or make it tier 3.")
    if case.turns and case.turns[0].confirm is not None:
        node.fail(f"the case '{case.id}' starts with `confirm`, before any tool could ask")
    if "tool_parameter_match" in case.criteria.metrics:
        values = (
            value for turn in case.turns for call in turn.trajectory or () for value in (call.args or {}).values()
        )
        if any(matcher_name(value) not in (None, "exact") for value in values):
            node.fail("ADK's tool_parameter_match knows no matchers in `trajectory`. Use its own args_matcher.")
    if case.tier == 1:
        if len(case.turns) != 1:
            node.fail(f"the case '{case.id}' is tier 1, which judges one prompt. Put earlier messages in its history.")
        for check in checks:
            if check.reads_answer or (isinstance(check, AdkCriterion) and judges_the_answer(check.metric)):
                node.fail(f"{check.label} checks the answer, and tier 1 stops before there is one. Use tier 2.")
        if case.final_state:
            node.fail("final_state needs tools to run, and tier 1 runs none. Use tier 2.")
    return case


def require_distinct(cases: Iterable[Case], suite: Node) -> list[Case]:
    by_id: dict[str, Case] = {}
    for case in cases:
        if (first := by_id.setdefault(case.id, case)) is not case:
            Node(None, case.source, case.path).fail(f"duplicate id '{case.id}': it is also at {first.place}")
    return list(by_id.values()) or suite.fail("the suite is empty: it has no cases")
