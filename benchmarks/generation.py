"""Time the generators on a loaded agent, beside the time to read the result back."""

import statistics
import tempfile
import time
from pathlib import Path

from adk_edd.generate.assembly import generate, open_suite
from adk_edd.generate.context import Context, read_attacks
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.suite.loading import load_suite
from adk_edd.suite.native import parse_suite
from adk_edd.support.node import Node, Source

TOOLS = ("search_library", "search_store", "order")
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def main() -> None:
    tools = {name: ToolProfile(name, "shop", f"Run {name}.", SCHEMA, handles_errors=True) for name in TOOLS}
    profile = AgentProfile("shop", {"shop": "Find books for people, locally if you can."}, tools)
    cases = [
        {
            "id": f"book_{number}",
            "input": f"Please order the novel Book {number} for me",
            "trajectory": [{name: {"title": f"Book {number}"}} for name in TOOLS],
            "expected": "I ordered it online.",
        }
        for number in range(55)
    ]
    data = {"mocks": {name: {"returns": {"ok": True}} for name in TOOLS}, "cases": cases}
    suite = parse_suite(Node(data, Source("parents")), "parents", None)
    writing, reading = [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            out, start = Path(folder, "out.yaml"), time.perf_counter()
            context = Context(profile, [suite], read_attacks(), out=out)
            done = generate(context, open_suite(context), ("boundary", "adversarial"), everything=True)
            count = done.families.total()
            writing.append((written := time.perf_counter()) - start)
            load_suite(out)
            reading.append(time.perf_counter() - written)
    seconds = statistics.median(writing)
    ratio = seconds / statistics.median(reading)
    print(f"{count:,} cases generated and written in {seconds:.2f} s: {ratio:.1f}x reading them.")


if __name__ == "__main__":
    main()
