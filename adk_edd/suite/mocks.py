"""Reading mocks."""

from adk_edd.core.case import Mock, MockRule
from adk_edd.core.node import Node
from adk_edd.core.written import WrittenRule


def mocks_of(written: dict[str, list[WrittenRule]], node: Node) -> dict[str, Mock]:
    """Each keeps its place in `node`, for the faults that show only once the agent is loaded."""
    mocks = {}
    for tool, rules in written.items():
        entry = node.at(tool)
        if not rules:
            entry.fail(f"the mock of {tool} has no entries")
        mocks[tool] = Mock([MockRule(**rule.given()) for rule in rules], entry.path)
    return mocks
