"""Reading mocks."""

from adk_edd.checks.own import function_reference
from adk_edd.core.case import Mock, MockRule
from adk_edd.core.matching import parse_arguments
from adk_edd.core.node import Node

RULE_KEYS = ("returns", "raises", "call", "when", "times", "state")


def parse_mocks(node: Node) -> dict[str, Mock]:
    mocks = {}
    for tool, entry in node.entries().items():
        rules = [_rule(item) for item in entry.one_or_many()]
        mocks[tool] = Mock(rules or entry.fail(f"the mock of {tool} has no entries"), entry.path)
    return mocks


def _rule(node: Node) -> MockRule:
    if callable(node.value):
        return MockRule(call=node.value)
    fields = node.fields(RULE_KEYS)
    if len(fields.keys() & {"returns", "raises", "call"}) != 1:
        node.fail("a mock needs exactly one of returns, raises and call")
    return MockRule(
        returns=fields["returns"].data() if "returns" in fields else None,
        raises=fields["raises"].text() if "raises" in fields else None,
        call=function_reference(fields["call"]) if "call" in fields else None,
        when=parse_arguments(fields["when"]) if "when" in fields else {},
        times=fields["times"].integer(1) if "times" in fields else None,
        state=fields["state"].mapping() if "state" in fields else {},
    )
