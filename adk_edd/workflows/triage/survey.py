"""Reading every conversation, learning habits from a sample, and judging every conversation by those habits.

Each conversation is read from its source once, and its trace is kept in a temporary database. Only a small sketch of
it stays in memory.
"""

import json
import pickle
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from adk_edd.analysis.triage.calls import Call, calls_in
from adk_edd.analysis.triage.findings import Finding, Habit, Occurrence, Sketch, Triage
from adk_edd.analysis.triage.grouping import findings_from_signs, generated_arguments
from adk_edd.analysis.triage.habits import Proposal, by_tool, learn_habits
from adk_edd.analysis.triage.links import FEWEST
from adk_edd.analysis.triage.ranking import rank
from adk_edd.analysis.triage.signs import sketch_of
from adk_edd.analysis.triage.writes import likely_writes, only_once
from adk_edd.checks.base import Services
from adk_edd.checks.rules.condition import compile_condition
from adk_edd.checks.rules.rule import Rule
from adk_edd.checks.scoring import score
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace
from adk_edd.model.verdict import Status, Verdict
from adk_edd.suite.native import parse_suite
from adk_edd.support.data import digest
from adk_edd.support.node import Node, Source
from adk_edd.support.privacy.masking import Redactor, learn_credentials
from adk_edd.support.privacy.stand_ins import StandIns
from adk_edd.support.processes import Workers, batches_of, process_count
from adk_edd.support.spool import Spool
from adk_edd.support.text import clip, show_call
from adk_edd.targets.past.conversation import reopened
from adk_edd.targets.past.target import PastTarget
from adk_edd.workflows.score import template_case

Settings = dict[str, Any]  # These are the `writes` and `fails_when` of the user's suite, as it writes them.
Advance = Callable[[str, int, int], None]  # This is told the stage of the work, how much of it is done, and of what.

SAMPLE_PER_TOOL = 600  # Habits are learned from at most this many conversations for each tool.
_LOWEST_SHARE = 0.85  # A habit that holds less often than this outside the sample was no habit.


@asynccontextmanager
async def survey(
    target: PastTarget, settings: Settings, profile: AgentProfile | None, processes: int | None, advance: Advance
) -> AsyncIterator[Triage]:
    """Yield all that structure shows of the conversations. Their traces can be read until the block ends."""
    count = process_count(len(target.conversations), processes)
    with closing(Spool()) as spool:
        with Workers(count, preload=__name__) as workers:
            keys: dict[str, int] = {}
            triage = Triage(target.name, {}, lambda name: _unpacked(spool.get(keys[name])))
            jobs = ((target.part(batch), settings) for batch in batches_of(list(target.conversations)))
            async for batch in workers.map(_read, jobs):
                for sketch, packed in batch:
                    triage.sketches[sketch.id], keys[sketch.id] = sketch, spool.add(packed)
                advance("Reading", len(keys), len(target.conversations))
            spool.share()
            sketches = [sketch for sketch in triage.sketches.values() if not sketch.unreadable]
            generated = generated_arguments(sketches)
            triage.findings += findings_from_signs(sketches, generated)
            proposals = _proposals(triage, settings, profile, generated)
            await _test_habits(triage, _Test(spool, settings, proposals, []), keys, workers, advance)
        put_in_order(triage)
        yield triage


def put_in_order(triage: Triage) -> None:
    """Sort the findings by size and their conversations by length, and rank all the conversations."""
    for finding in triage.findings:
        finding.occurrences.sort(key=lambda place: (triage.sketches[place.conversation].steps, place.conversation))
    triage.findings.sort(key=lambda finding: (-len(finding.occurrences), finding.summary))
    triage.ranking = rank(list(triage.sketches.values()), triage.findings, triage.writes)


def policy_case(settings: Settings, checks: Sequence[dict[str, Any]] = ()) -> Case:
    """Return the case by which `score` would judge a conversation, under a policy of these checks."""
    return _parsed_policy(json.dumps([settings, checks]))


@lru_cache(maxsize=256)
def _parsed_policy(text: str) -> Case:
    settings, checks = json.loads(text)
    # A suite needs a check, even where only its settings are wanted.
    document = {**settings, "always": checks or [{"max_tool_calls": 0}]}
    case = template_case(parse_suite(Node(document, Source("the policy")), "triage", None))
    return case if checks else replace(case, checks=())


def _unpacked(data: bytes) -> Trace:
    trace: Trace = pickle.loads(zlib.decompress(data))  # Only this run's own workers wrote the data.
    return trace


async def _read(job: tuple[PastTarget, Settings]) -> list[tuple[Sketch, bytes]]:
    target, settings = job
    case, found = policy_case(settings), []
    async with reopened(target.conversations.values()):
        for name, conversation in target.conversations.items():
            trace = await target.trace(replace(case, id=name), 0)
            sketch = sketch_of(name, trace, case)
            sketch.time = conversation.updated
            found.append((sketch, zlib.compress(pickle.dumps(trace), 1)))
    return found


def _proposals(triage: Triage, settings: Settings, profile: AgentProfile | None, generated: set[str]) -> list[Proposal]:
    case, taken, conversations = policy_case(settings), Counter[str](), list[list[Call]]()
    # A crash or a made-up id breaks habits too. They are findings already, and must not hide what is usual.
    spoiled = {
        place.conversation
        for finding in triage.findings
        if finding.kind in ("crash", "made_up_id") and len(finding.occurrences) <= len(triage.sketches) / 10
        for place in finding.occurrences
    }
    for sketch in sorted(triage.sketches.values(), key=lambda sketch: digest(sketch.id)):
        if sketch.id not in spoiled and any(taken[tool] < SAMPLE_PER_TOOL for tool in sketch.tools):
            taken.update(set(sketch.tools))
            learn_credentials(trace := triage.trace_of(sketch.id))
            conversations.append(calls_in(trace, case, len(conversations)))
    sample = by_tool(conversations)
    # MCP annotations and HTTP methods say whether a tool only reads.
    reads = {name: tool.read_only for name, tool in (profile.tools if profile else {}).items()}
    known = case.writes or [name for name, read_only in reads.items() if read_only is False]
    guessed = [] if case.writes else [tool for tool in likely_writes(sample) if reads.get(tool) is None]
    triage.writes = [tool for tool in sample if tool in (*known, *guessed)]
    proposals = list(learn_habits(sample))
    proposals += [only_once(tool, sample[tool], generated, is_a_guess=tool in guessed) for tool in triage.writes]
    by_name = {proposal.habit.statement: proposal for proposal in proposals if _can_be_written(proposal.habit)}
    return list(by_name.values())


def _can_be_written(habit: Habit) -> bool:
    """Return whether the rule is valid, and holds no private value. Names and values in the data can be anything."""
    try:
        compile_condition(habit.require)
    except ValueError:
        return False
    return StandIns().replace(habit.check) == habit.check


@dataclass(frozen=True, slots=True)
class _Test:
    """A batch of conversations to judge by the proposed habits. Each is given by its id and its key in the spool."""

    spool: Spool
    settings: Settings
    proposals: list[Proposal]
    conversations: list[tuple[str, int]]


async def _test_habits(triage: Triage, test: _Test, keys: dict[str, int], workers: Workers, advance: Advance) -> None:
    tools = {proposal.habit.tool for proposal in test.proposals}
    concerned = [
        (sketch.id, keys[sketch.id]) for sketch in triage.sketches.values() if tools.intersection(sketch.tools)
    ]
    counts, broken, done = Counter[tuple[int, Status]](), {n: list[Occurrence]() for n in range(len(test.proposals))}, 0
    jobs = (replace(test, conversations=list(batch)) for batch in batches_of(concerned))
    async for size, statuses, places in workers.map(_judge, jobs):
        counts += statuses
        for number, place in places:
            broken[number].append(place)
        advance("Testing habits", done := done + size, len(concerned))
    for number, habit in enumerate(proposal.habit for proposal in test.proposals):
        habit.held, habit.broken, habit.unjudged = (counts[number, status] for status in ("pass", "fail", "error"))
        is_a_habit = habit.held >= max(FEWEST, _LOWEST_SHARE * (habit.held + habit.broken))
        # A write that was made twice is a fault in itself, however seldom the tool was used.
        if (is_a_habit and not habit.needs_an_exception) or (habit.kind == "repeated_write" and habit.broken):
            triage.habits.append(habit)
            if habit.broken:
                triage.findings.append(
                    Finding(habit.kind, habit.exception, broken[number], habit.evidence, habit.check)
                )


async def _judge(test: _Test) -> tuple[int, Counter[tuple[int, Status]], list[tuple[int, Occurrence]]]:
    policy = policy_case(test.settings, [proposal.habit.check for proposal in test.proposals])
    numbers = {proposal.habit.statement: number for number, proposal in enumerate(test.proposals)}
    counts, places, services = Counter[tuple[int, Status]](), [], Services(Request(stage="commit"))
    async with AsyncExitStack() as stack:
        await test.spool.reopen(stack)
        for name, key in test.conversations:
            trace = _unpacked(test.spool.get(key))
            called, calls = {call.name for call in trace.tool_calls}, calls_in(trace, policy)
            rules = tuple(spec for spec in policy.checks if called.intersection(spec.check.each))
            attempt = await score(replace(policy, checks=rules), trace, services)
            verdicts = [verdict for verdict in attempt.checks if verdict.name == Rule.name]
            for verdict, spec in zip(verdicts, rules, strict=False):
                # A verdict names its rule, unless the source lacks what the rule reads.
                number = numbers[next(iter(verdict.rule_calls), spec.check.shown_name)]
                if verdict.status == "fail":
                    places.append((number, _occurrence(name, trace, verdict)))
                if verdict.status != "pass" or test.proposals[number].is_tested_by(calls):
                    counts[number, verdict.status] += 1
    return len(test.conversations), counts, places


def _occurrence(name: str, trace: Trace, verdict: Verdict) -> Occurrence:
    place = verdict.calls[0]
    call = next(c for c in trace.turns[place.turn].tool_calls if (c.name, c.step) == (place.tool, place.step))
    earlier = [line for line in (verdict.evidence[0].actual or "").splitlines() if line.startswith("before: ")]
    detail = "; ".join([show_call(call.name, call.args), *earlier[-1:]])
    return Occurrence(name, clip(Redactor()(detail)), place.turn, place.step, place.tool)
