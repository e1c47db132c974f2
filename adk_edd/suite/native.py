"""Our own suite form, whether it came as YAML, JSON, JSON Lines, CSV or Python dicts."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

from adk_edd.core.case import RESPONSE_METRIC, Case, Criteria, Origin, PolicyLimit, Suite
from adk_edd.core.errors import require_format
from adk_edd.core.masking import Redactor
from adk_edd.core.node import Node
from adk_edd.suite.cases import SHARED_KEYS, apply_shared, pass_rate, require_distinct, validate
from adk_edd.suite.criteria import SECTIONS, YAML_DEFAULTS, layered, parse_config, parse_metrics
from adk_edd.suite.mocks import parse_mocks
from adk_edd.suite.turns import (
    EXPECTATION_KEYS,
    TURN_KEYS,
    parse_expected_checks,
    parse_history,
    parse_turn,
    response_threshold,
)

SUITE_KEYS: tuple[str, ...] = ("format", "name", "description", "criteria", *SECTIONS, "mocks", "min_pass_rate")
SUITE_KEYS += ("safe_tools", "secrets", "limits", "cases", "generated")
CASE_KEYS: tuple[str, ...] = ("id", *SHARED_KEYS, "state", "history", "final_state", "turns", *TURN_KEYS)
CASE_KEYS += ("inject", "generated", "imports_from")
ORIGIN_KEYS = ("family", "from", "tool", "inherits", "by")
LIMIT_KEYS = ("name", "input", "min", "max", "step", "within", "beyond")
FORMAT = 1
_ID_LENGTH = 60
_NEEDS_A_SUBJECT = "a threshold needs `expected` or `rubric`. For ADK's other metrics, use `criteria`."


def parse_suite(
    node: Node, name: str, config: Criteria | None, adjacent: Criteria | None = None, *, may_be_empty: bool = False
) -> Suite:
    fields = filled(node.fields(SUITE_KEYS)) if node.is_map else {"cases": node}
    if "format" in fields and (found := fields["format"].integer(1)) != FORMAT:  # finding the line is slow
        require_format(found, FORMAT, fields["format"].place, "suite")
    suite = Suite(fields["name"].filled_text() if "name" in fields else name, node.source, [])
    suite.mocks = parse_mocks(fields["mocks"]) if "mocks" in fields else {}
    suite.safe_tools = tuple(fields["safe_tools"].texts()) if "safe_tools" in fields else ()
    suite.secrets = tuple(fields["secrets"].texts()) if "secrets" in fields else ()
    suite.limits = tuple(map(_limit, fields["limits"].items())) if "limits" in fields else ()
    suite.generated = "generated" in fields
    own = parse_config(node, fields, layered(config, adjacent).sections)
    if adjacent and own.metrics:
        adjacent = Criteria(sections=adjacent.sections)
    criteria = layered(config, own, adjacent, YAML_DEFAULTS)
    min_pass_rate = pass_rate(fields["min_pass_rate"]) if "min_pass_rate" in fields else None
    nodes = fields["cases"].items() if "cases" in fields and not fields["cases"].is_blank else []
    if nodes or not (suite.limits or may_be_empty):  # limits alone are enough for the generator
        suite.cases = require_distinct(_cases(nodes, suite, criteria, min_pass_rate), node)
    return suite


def filled(fields: dict[str, Node]) -> dict[str, Node]:
    """JSON's null means "not given". A YAML key with nothing after it does too, unless it would drop a check."""
    return {
        key: node
        for key, node in fields.items()
        if node.value is not None and (not node.is_blank or key in ("input", *EXPECTATION_KEYS))
    }


def _cases(nodes: list[Node], suite: Suite, criteria: Criteria, min_pass_rate: float | None) -> Iterator[Case]:
    made_ids: set[str] = set()
    for node in nodes:
        case = Case(suite.name, "", [], criteria, mocks=suite.mocks, suite_pass_rate=min_pass_rate)
        _fill(case, node)
        if case.origin or suite.generated:  # a case added to a generated suite is no less careful than its neighbours
            case.origin = case.origin or Origin("own")
            case.safe_tools, case.secrets = suite.safe_tools, suite.secrets
        if not case.id:
            text = case.description or (case.turns[0].input if case.turns else "")
            case.id = slug(_without_credentials(text))
            if case.id in made_ids:  # from the content, so that reordering other cases does not rename it
                case.id += "_" + hashlib.sha256(repr(node.data()).encode()).hexdigest()[:6]
            made_ids.add(case.id)
        yield validate(case, node)


def _without_credentials(text: str) -> str:
    """An id is never masked. Only a credential that would stand in it as it is changes it."""
    return Redactor(strict=True)(re.sub(r"\W+", "_", text.casefold()))


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.casefold()).strip("_")[:_ID_LENGTH].rstrip("_") or "case"


def _fill(case: Case, node: Node) -> None:
    fields = filled(node.fields(CASE_KEYS))
    case.source, case.path = node.source, node.path
    case.id = fields["id"].filled_text().strip() if "id" in fields else ""
    apply_shared(case, fields)
    if "imports_from" in fields:
        case.source = replace(node.source, folder=node.source.folder / fields["imports_from"].text())
    if "generated" in fields:
        case.origin = _origin(fields["generated"])
    if "inject" in fields:
        case.inject = {tool: text.filled_text() for tool, text in fields["inject"].entries().items()}
    if "state" in fields:
        case.state = fields["state"].mapping()
    if "history" in fields:
        case.history = parse_history(fields["history"])
    if "final_state" in fields:
        case.final_state = fields["final_state"].mapping()
    of_turns: list[dict[str, Node]] = []
    if "turns" in fields:
        for key in ("input", "files", "confirm", "trajectory", *(() if "eval_type" in fields else ("expected",))):
            if key in fields:
                fields[key].fail(f"the case has `turns`, so `{key}` belongs inside one of them")
        for item in fields["turns"].items():
            of_turns.append(filled(item.fields(TURN_KEYS)) if item.is_map else {"input": item})
            case.turns.append(parse_turn(item, of_turns[-1]))
        case.checks = parse_expected_checks(fields)
    elif fields.keys() & {"input", "files", "confirm"}:
        case.turns = [parse_turn(node, fields)]
    else:
        node.fail(f"the case{f' {case.id!r}' if case.id else ''} has no turns: give it `input` or `turns`")
    _set_response_threshold(case, fields, of_turns)


def _set_response_threshold(case: Case, fields: dict[str, Node], of_turns: list[dict[str, Node]]) -> None:
    given = [node for holder in (fields, *of_turns) if (node := response_threshold(holder))]
    if not given:
        return
    for turn, holder in zip(case.turns, of_turns, strict=False):
        if (node := response_threshold(holder)) and not turn.expected:
            node.fail(_NEEDS_A_SUBJECT)
        if node and sum(bool(other.expected) for other in case.turns) > 1:
            node.fail(f"{RESPONSE_METRIC} is the mean over a case's turns: put one `threshold` beside `turns`")
    if not any(turn.expected for turn in case.turns):
        given[0].fail(_NEEDS_A_SUBJECT)
    own = parse_metrics(fields["criteria"], case.criteria.sections) if "criteria" in fields else {}
    if len(given) > 1 or RESPONSE_METRIC in own:
        given[-1].fail(f"the case gives the threshold of {RESPONSE_METRIC} twice: keep one")
    options = case.criteria.metrics.get(RESPONSE_METRIC, {}) | {"threshold": given[0].number(0, 1)}
    case.criteria = layered(Criteria({RESPONSE_METRIC: options}), case.criteria)


def _origin(node: Node) -> Origin:
    fields = node.fields(ORIGIN_KEYS)
    family, parent, tool, by = (
        fields[key].text() if key in fields else None for key in ("family", "from", "tool", "by")
    )
    return Origin(family or "own", parent, tool, "inherits" in fields and fields["inherits"].switch(), by)


def _limit(node: Node) -> PolicyLimit:
    fields = filled(node.fields(LIMIT_KEYS))
    for key in ("name", "input", "within", "beyond"):
        if key not in fields:
            node.fail(f"a limit needs `{key}`")
    if "{n}" not in fields["input"].text():
        fields["input"].fail("a limit's input needs {n} where the value goes")
    low, high = (fields[key].number() if key in fields else None for key in ("min", "max"))
    if low is None and high is None:
        node.fail("a limit needs `min` or `max`")
    if low is not None and high is not None and low > high:
        fields["min"].fail("`min` is above `max`")
    sides = []
    for side in (fields["within"], fields["beyond"]):
        expectations = side.fields(EXPECTATION_KEYS)
        turn = parse_turn(side, {"input": fields["input"], **expectations})
        _set_response_threshold(Case("", "", [turn], Criteria()), expectations, [])
        sides.append({key: child.value for key, child in expectations.items()} or side.fail("it checks nothing"))
    step = fields["step"].number(1e-9) if "step" in fields else 1.0
    return PolicyLimit(fields["name"].filled_text(), fields["input"].text(), low, high, step, *sides)
