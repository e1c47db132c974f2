"""Showing how the agent differs between two runs, as a diff of its models, instructions and tool declarations."""

from collections.abc import Iterator

from adk_edd.analysis.agent_changes import agent_changes
from adk_edd.analysis.comparison import Comparison
from adk_edd.report.lines import Line, StyledText

_MOST_CHANGES = 20
_MOST_LINES = 30  # At most this many lines of one change are shown. `compare --json` has them all.
_STYLES = {"+": "green", "-": "red"}


def agent_change_lines(comparison: Comparison) -> Iterator[Line]:
    """Yield the diff, or nothing if the agents are the same or a run does not describe them."""
    if not (changes := agent_changes(comparison.base.info, comparison.new.info)):
        return
    yield [StyledText(f"What changed in the agent ({len(changes):,})", "bold")]
    for agent, part, diff in changes[:_MOST_CHANGES]:
        yield f"  {agent}: {part}"
        for line in diff[:_MOST_LINES]:
            yield ["    ", StyledText("…" if line == "@@" else f"{line[0]} {line[1:]}", _STYLES.get(line[0], "dim"))]
        if diff[_MOST_LINES:]:
            yield f"    … and {len(diff) - _MOST_LINES:,} more lines"
    if changes[_MOST_CHANGES:]:
        yield f"  … and {len(changes) - _MOST_CHANGES:,} more"
