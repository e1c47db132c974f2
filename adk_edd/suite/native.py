"""Builds a suite of test cases from adk-edd's format, whether it came as YAML, JSON, JSON Lines, CSV or dicts.

A `Node` is a parsed value that knows its file and line, for error messages. A `Written…` object is a part of the file
as the user wrote it. `Criteria` are ADK's metrics with their thresholds. A limit is a business rule with a numeric
bound that a suite declares, such as a largest refund. A case has an `origin` only if it was generated rather than
written by a person.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace

from adk_edd.checks.registry import parse_check
from adk_edd.migrations.suites import asserts_nothing_yet
from adk_edd.model.case import BLANK, RESPONSE_METRIC, Case, Criteria, Origin, PolicyLimit, Suite, Turn
from adk_edd.model.suite import Expectations, WrittenCase, WrittenLimit, WrittenMessage, WrittenSuite, WrittenTurn
from adk_edd.model.values import Share, read
from adk_edd.suite.cases import (
    add_expectations,
    apply_options,
    attachment,
    checks_for_tier,
    checks_of,
    mocks_of,
    require_unique_ids,
    turn_of,
    validate,
)
from adk_edd.suite.criteria import YAML_DEFAULTS, merge_criteria, parse_config, parse_metrics
from adk_edd.suite.key_aliases import translate_keys
from adk_edd.support.errors import require_supported_format
from adk_edd.support.node import Node, plain_data
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import list_first_few, pluralize

FORMAT = 1  # This is the version of the suite format that this release reads.
_ID_LENGTH = 60
_NEEDS_A_SUBJECT = "a threshold needs `expected` or `rubric`. For ADK's other metrics, use `criteria`."


def parse_suite(
    node: Node, name: str, config: Criteria | None, adjacent: Criteria | None = None, *, may_be_empty: bool = False
) -> Suite:
    """Validate a parsed document and return it as a Suite.

    Criteria are taken from `config` first, then the suite itself, then `adjacent`, the test_config.json beside it.
    """
    written: WrittenSuite = read(node, WrittenSuite)
    if written.format != FORMAT:  # Finding the line number is slow, so it is done only when needed.
        require_supported_format(written.format, FORMAT, node.at("format").place, "suite")
    suite = Suite(written.name or name, node.source, [], mocks_of(written.mocks, node.at("mocks")))
    suite.world, suite.world_args = written.world, written.world_args
    suite.safe_tools, suite.secrets = tuple(written.safe_tools), tuple(written.secrets)
    suite.limits = tuple(_limit(limit, node.at("limits", index)) for index, limit in enumerate(written.limits))
    suite.generated, suite.intended_names = written.generated is not None, tuple(written.intended_names)
    suite_criteria = parse_config(
        node, {key: node.at(key) for key in written.given()}, merge_criteria(config, adjacent).sections
    )
    if adjacent and suite_criteria.metrics:
        adjacent = Criteria(sections=adjacent.sections)
    criteria = merge_criteria(config, suite_criteria, adjacent, YAML_DEFAULTS)
    suite.always = () if written.always is None else tuple(map(parse_check, node.at("always").one_or_many()))
    suite.writes, suite.fails_when, suite.agent = tuple(written.writes), written.fails_when, written.agent
    nodes = [] if written.cases is None else node.at("cases").items()
    suite.state, suite.owned, suite.keys = written.state, tuple(written.owned), frozenset(written.model_fields_set)
    # A file may have no cases if it only holds settings for `generate`, or `always` checks for `score`.
    if nodes or not (
        suite.limits or suite.always or suite.keys & {"writes", "owned", "safe_tools", "world"} or may_be_empty
    ):
        suite.cases = require_unique_ids(_cases(nodes, suite, criteria, written), node)
    _leave_out_blanks(suite)
    return suite


def _leave_out_blanks(suite: Suite) -> None:
    """Drop the cases and limits that still have a placeholder to fill in, and add a notice about them."""

    def is_blank(case: Case) -> bool:
        return any(BLANK in turn.input for turn in case.turns) or bool(case.user and BLANK in case.user.goal)

    suite.blanks = tuple(case.id for case in suite.cases if is_blank(case))
    if asserts_nothing_yet(filled := [case for case in suite.cases if not is_blank(case)]):
        suite.blanks += (filled[0].id,)  # Earlier releases' `init` wrote a greeting that every agent passes.
    if names := [*suite.blanks, *(limit.name for limit in suite.limits if BLANK in limit.input)]:
        suite.cases = [case for case in suite.cases if case.id not in suite.blanks]
        suite.limits = tuple(limit for limit in suite.limits if BLANK not in limit.input)
        suite.notices.append(
            f"{suite.source.name}: {pluralize(len(names), 'blank')} left out until you fill in each {BLANK} …>: "
            + list_first_few(names)
        )


def _cases(nodes: list[Node], suite: Suite, criteria: Criteria, written: WrittenSuite) -> Iterator[Case]:
    generated_ids: set[str] = set()
    for node in map(translate_keys, nodes):
        case = Case(suite.name, "", [], criteria, mocks=suite.mocks, suite_pass_rate=written.min_pass_rate)
        case.writes, case.fails_when, case.agent = suite.writes, suite.fails_when, suite.agent
        case.inherited_writes, case.safe_tools, case.no_real_tools = (
            suite.writes,
            suite.safe_tools,
            written.no_real_tools,
        )
        case.owned, case.intended_names = suite.owned, suite.intended_names
        case.world, case.world_args = suite.world, suite.world_args
        _fill(case, node)
        case.state = written.state | case.state
        case.checks += checks_for_tier(suite.always, case)
        # A case that a user adds to a generated suite gets the same safeguards as the generated ones.
        if case.origin or suite.generated:
            case.origin = case.origin or Origin("own")
            case.secrets = suite.secrets
        case.id = case.id or generate_case_id(case, node, generated_ids)
        yield validate(case, node)


def generate_case_id(case: Case, node: Node, generated_ids: set[str]) -> str:
    """Return an id for a case that has none, made from its description or input, and add it to `generated_ids`."""
    text = case.description or (case.turns[0].input if case.turns else case.user.goal if case.user else "")
    if (name := slug(_without_credentials(text))) in generated_ids:
        # The suffix is a hash of the content, so that reordering other cases does not change it.
        name += "_" + hashlib.sha256(repr(plain_data(node.value)).encode()).hexdigest()[:6]
    generated_ids.add(name)
    return name


def _without_credentials(text: str) -> str:
    """Redact credentials now, because ids are never masked later. Only one that would appear verbatim is."""
    return Redactor(strict=True)(re.sub(r"\W+", "_", text.casefold()))


def slug(text: str) -> str:
    """Return a text as a short lower-case id, with underscores between its words."""
    return re.sub(r"\W+", "_", text.casefold()).strip("_")[:_ID_LENGTH].rstrip("_") or "case"


def _fill(case: Case, node: Node) -> None:
    written: WrittenCase = read(node, WrittenCase)
    case.id, case.source, case.path = written.id, node.source, node.path
    case.state, case.history, case.final_state = written.state, tuple(written.history), written.final_state
    case.inject, case.user, case.agent = written.inject, written.user, written.agent or case.agent
    case.user_id, case.session_id, case.memory = written.user_id, written.session_id, tuple(written.memory)
    case.artifacts = {name: attachment(file, node.at("artifacts", name)) for name, file in written.artifacts.items()}
    apply_options(case, written, node)
    if written.imports_from is not None:
        case.source = replace(node.source, folder=node.source.folder / written.imports_from)
    if written.generated:
        origin = written.generated
        case.origin = replace(Origin(**dict(origin)), family=origin.family or "own", keep=tuple(origin.keep))
    turns = [(turn, node.at("turns", index)) for index, turn in enumerate(written.turns or ())]
    if written.turns is not None:
        for key in (*WrittenMessage.model_fields, "trajectory", *(() if written.eval_type else ("expected",))):
            if key in written.model_fields_set:
                node.at(key).fail(f"the case has `turns`, so `{key}` belongs inside one of them")
        case.turns, case.checks = [turn_of(*turn) for turn in turns], checks_of(written, node)
    elif written.user:
        for key in written.model_fields_set & {"trajectory", *(() if written.eval_type else ("expected",))}:
            node.at(key).fail(f"with `user`, the turns are not known, so `{key}` has none. Use `effects` and `said`.")
        opening = {key: getattr(written, key) for key in written.model_fields_set & WrittenMessage.model_fields.keys()}
        case.turns = [turn_of(WrittenTurn.model_construct(**opening), node)] if opening else []
        case.checks = checks_of(written, node)
    elif written.model_fields_set & WrittenMessage.model_fields.keys():
        case.turns = [turn_of(written, node)]
    else:
        node.fail(f"the case{f' {case.id!r}' if case.id else ''} has no turns: give it `input`, `turns` or `user`")
    if given := _response_thresholds(case.turns, (written, node), *turns):
        case_metrics = (
            parse_metrics(node.at("criteria"), case.criteria.sections) if written.criteria is not None else {}
        )
        if len(given) > 1 or RESPONSE_METRIC in case_metrics:
            given[-1].fail(f"the case gives the threshold of {RESPONSE_METRIC} twice: keep one")
        options = case.criteria.metrics.get(RESPONSE_METRIC, {}) | {"threshold": read(given[0], Share)}
        case.criteria = merge_criteria(Criteria({RESPONSE_METRIC: options}), case.criteria)


def _response_thresholds(turns: list[Turn], *holders: tuple[Expectations, Node]) -> list[Node]:
    """Return the nodes that set the response threshold. `holders` is the whole case, followed by its turns."""
    given = [None if written.response_threshold is None else node.at("threshold") for written, node in holders]
    with_expected = sum(bool(turn.expected) for turn in turns)
    for turn, node in zip(turns, given[1:], strict=False):
        if node and not turn.expected:
            node.fail(_NEEDS_A_SUBJECT)
        if node and with_expected > 1:
            node.fail(f"{RESPONSE_METRIC} is the mean over a case's turns: put one `threshold` beside `turns`")
    if given[0] and not with_expected:
        given[0].fail(_NEEDS_A_SUBJECT)
    return list(filter(None, given))


def _limit(written: WrittenLimit, node: Node) -> PolicyLimit:
    sides = {}
    for key, side in (("within", written.within), ("beyond", written.beyond)):
        place = node.at(key)
        for threshold in _response_thresholds([add_expectations(Turn(), side, place)], (side, place)):
            read(threshold, Share)
        # The raw value is kept, because its {n} placeholder is filled in later.
        sides[key] = Expectations.long_form(place.value) or place.fail("it checks nothing")
    return PolicyLimit(**dict(written) | sides)
