"""Prints the figures of worlds and rules on tau-bench's shop: agreement, each broken rule, and a rule's cost.

The conversations are real, and a scripted model plays them back through ADK's Runner.
"""

import asyncio
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from adk_edd.checks.base import Scope, Services
from adk_edd.checks.rules.rule import Rule
from adk_edd.model.case import Case, Criteria
from adk_edd.model.request import Request
from adk_edd.model.verdict import status_of
from tests.support import playback, retail

REPEATS = 20


async def cost_of(rule, traces):
    """Return the CPU seconds that the rule takes for each call that it judges."""
    case, services = Case("retail", "cost", [], Criteria()), Services(Request())
    started, calls = time.process_time(), 0
    for trace in traces * REPEATS:
        verdict = await rule.judge(Scope(case, trace, None, services))
        calls += sum(verdict.rule_calls.values())
    return (time.process_time() - started) / calls


def main():
    rows, rules = playback.rows("retail-conversations"), [{"rule": rule} for rule in retail.RULES]
    started = time.process_time()
    result = retail.play(rows, lambda row: retail.outcome_checks(row) + rules)
    traces = [case.runs[0] for case in result.cases]
    per_call = (time.process_time() - started) / sum(len(trace.tool_calls) for trace in traces)
    outcomes = [status_of(trace.checks[: -len(rules)]) for trace in traces]
    agreed = sum(status == ("pass" if row["solved"] else "fail") for status, row in zip(outcomes, rows, strict=True))
    print(f"same_outcome and said agree with the benchmark on {agreed} of {len(rows)} conversations.\n")
    print("| rule | calls | conversations | ms a call | share of playing a call |\n|---|--:|---|--:|--:|")
    for number, written in enumerate(retail.RULES, -len(rules)):
        verdicts = [trace.checks[number] for trace in traces]
        calls = sum(sum(verdict.rule_calls.values()) for verdict in verdicts)
        statuses = ", ".join(f"{n} {status}" for status, n in Counter(v.status for v in verdicts).items())
        cost = asyncio.run(cost_of(Rule.model_validate(written), traces))
        print(f"| {written['name']} | {calls} | {statuses} | {1000 * cost:.2f} | {cost / per_call:.1%} |")
    for row, trace in zip(rows, traces, strict=True):
        for verdict in (verdict for verdict in trace.checks[-len(rules) :] if verdict.status != "pass"):
            print(f"\n{row['id']}: {verdict.status}: {verdict.reason}")
            print("\n".join(evidence.actual for evidence in verdict.evidence))


if __name__ == "__main__":
    main()
