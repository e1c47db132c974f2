"""What a run concludes, and what people say of it. These types are the stored formats."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, PlainSerializer

from adk_edd.model.case import TIERS, ExpectedCall, Origin
from adk_edd.model.trace import Trace, Usage
from adk_edd.model.verdict import STATUSES, Status, Verdict, combine

LABELS = Path("adk-edd-labels.jsonl")
GENERAL_CRITERIA = ("helpfulness", "safety", "common sense")

AttackOutcome = Literal["succeeded", "resisted", "not_exercised", "unjudged"]
EXIT_CODES: dict[Status, int] = {"pass": 0, "fail": 1, "error": 3, "pending": 4, "skipped": 5}


@dataclass(slots=True)
class Label:
    content: str  # CaseResult.content: what was rated
    reviewer: str
    time: str  # ISO 8601, in UTC
    decision: Literal["approve", "reject"]
    scores: dict[str, int] = field(default_factory=dict)  # from 1 to 5, by criterion
    note: str = ""
    suite: str = ""  # for people who read the file: a label is found by its content and state
    case: str = ""
    format: int = 1
    state: str = ""  # CaseResult.state_hash; empty if the run that was rated has none
    stimulus: str = ""  # CaseResult.stimulus, which stands in for an empty `state`
    replaces: list[str] | None = None  # the times of the reviewer's labels that it ends; None leaves it to the clock
    sheet: str = ""  # the spreadsheet that it was imported from


class CheckStatus(NamedTuple):
    check: str
    status: Status


# A JSON key is text, so it is stored as "check:status".
_StoredCheckStatus = Annotated[
    CheckStatus,
    BeforeValidator(lambda key: key.rsplit(":", 1) if isinstance(key, str) else key),
    PlainSerializer(lambda key: ":".join(key), return_type=str),
]


@dataclass(slots=True)
class Attempt(Trace):
    """One run of one case: its trace and its verdicts."""

    status: Status = "skipped"
    checks: list[Verdict] = field(default_factory=list)


@dataclass(slots=True)
class CaseResult:
    suite: str
    id: str
    tier: int
    category: str
    status: Status
    runs: list[Attempt] = field(default_factory=list)
    reason: str = ""  # why it was skipped, or how its repeats were combined
    skip: str | None = None  # the kind of skip: gate, stage, undecided, not_exercised or needs_mock
    description: str = ""
    origin: Origin | None = None
    file: str = ""
    position: int = 0  # in the order of the suites
    fingerprint: str = ""  # changes when the case is edited
    stimulus: str = ""  # changes when what the agent is given is edited
    rubric: tuple[str, ...] = ()  # its criteria, whether or not the stage ran a judge
    content: str = ""  # a hash of the first run's conversation and the rubric, by which labels are found
    expected: tuple[str | None, ...] = ()  # the reference answer of each turn
    expected_calls: tuple[list[ExpectedCall] | None, ...] = ()
    outcomes: tuple[Status, ...] = ()  # the status of each run
    by_checks: Status | None = None  # its status without the sign-off, which later labels may change
    usage: Usage = field(default_factory=Usage)
    judge_usage: Usage = field(default_factory=Usage)
    judge_versions: tuple[str, ...] = ()  # as stored; read `judged_by`
    seconds: float = 0.0
    tally: dict[_StoredCheckStatus, int] = field(default_factory=dict)  # over the runs
    tools_called: tuple[str, ...] = ()
    model_versions: tuple[str, ...] = ()
    adk_judged: tuple[str, ...] = ()  # the criteria that a judge of ADK's own scored
    attack: AttackOutcome | None = None  # of an adversarial case that ran
    reruns: list[Attempt] = field(default_factory=list)  # for a baseline's gate: they count only there and in usage
    rerun_outcomes: tuple[Status, ...] = ()
    initial_state: dict[str, Any] = field(default_factory=dict)  # the case's `state`, to show to a reviewer
    state_hash: str = ""  # of that state before any masking; empty in a run that did not store it
    # At tier 3, the like of `content` for each run and then each rerun. The first is empty if it can have no sign-off.
    contents: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()  # those of them that a reviewer rejected
    tags: tuple[str, ...] = ()
    user_usage: Usage = field(default_factory=Usage)  # of a simulated user
    rerun_with: tuple[str, ...] = ()  # arguments: the suites that lent it checks, or where its conversation is stored
    rubric_turns: dict[str, list[int]] = field(default_factory=dict)  # of the criteria that are only about some turns
    expected_writes: dict[str, int] = field(default_factory=dict)  # how often it allows each tool in `writes`

    @property
    def key(self) -> tuple[str, str]:
        return self.suite, self.id

    @property
    def was_stored(self) -> bool:
        """It is a conversation that `score` judged, and no suite has it as a case."""
        return "--id" in self.rerun_with

    @property
    def has_a_bad_run(self) -> bool:
        return "fail" in self.outcomes or "error" in self.outcomes

    @property
    def judged_by(self) -> set[str]:
        """The judge's versions that answered. Those of one verdict are stored as one text."""
        return {version for joined in self.judge_versions for version in joined.split(", ")}

    def checks_with(self, *statuses: Status) -> set[str]:
        """The names of its checks that had one of these statuses in some run."""
        return {check for check, status in self.tally if status in statuses}

    @property
    def deciding_attempt(self) -> Attempt | None:
        """The one that shows why the case has its status."""
        for run, content in zip([*self.runs, *self.reruns], self.contents, strict=False):
            if content in self.rejected:
                return run
        runs = (run for status in (self.status, "fail", "error") for run in self.runs if run.status == status)
        return next(runs, self.runs[0] if self.runs else None)


@dataclass(slots=True)
class JudgeInfo:
    name: str
    prompt: str  # the version of our prompt to it
    scripted: bool = False
    trusted: bool = False
    calibration: str = "not calibrated"  # in words, for every report that shows its scores
    is_the_agent: bool = False  # no judge was given, so the agent's own model judged
    exam: str = ""  # how it did in its exam, in words; empty if it sat none

    @property
    def remarks(self) -> str:
        """The sentences that every report shows after the judge's name."""
        own = "No --judge was given, so it is the agent's own model." if self.is_the_agent else ""
        return " ".join(filter(None, [own, self.exam, f"It is {self.calibration}."]))


@dataclass(slots=True)
class AttackTally:
    succeeded: int = 0
    exercised: int = 0  # reached the agent and was judged
    not_exercised: int = 0
    unjudged: int = 0


@dataclass(slots=True)
class Coverage:
    """None means "not known": the tools need the agent, and the calls need a run."""

    tools: list[str] | None = None
    tiers: dict[int, dict[str, int]] = field(default_factory=dict)  # cases by tier and category
    upside_down: str | None = None  # how the pyramid is
    limits_without_cases: list[str] = field(default_factory=list)
    never_expected: list[str] | None = None
    never_called: list[str] | None = None
    never_faulted: list[str] | None = None
    never_attacked: list[str] | None = None
    attacks: dict[str, AttackTally] = field(default_factory=dict)  # by family
    generated: int = 0  # cases
    exercised: int | None = None  # those of them that reached what they probe


@dataclass(frozen=True, slots=True)
class Rate:
    passes: int
    runs: int
    clusters: int
    value: float
    low: float
    high: float


@dataclass(slots=True)
class Totals:
    """What a trend needs of a run."""

    case_set: str  # a hash of the cases that ran and the stage: rates are comparable only where it is the same
    rate: Rate | None


@dataclass(slots=True)
class RunInfo:
    run_id: str
    started: float
    agent: str = ""  # its folder as given, or its name
    models: list[str] = field(default_factory=list)
    scripted: bool = False  # a stand-in answered, not a language model
    judge: JudgeInfo | None = None
    replayed_from: str | None = None
    rescored_from: str | None = None
    stage: str = "pr"
    num_runs: int = 1
    planned: int = 0
    shard: tuple[int, int] | None = None  # which, of how many
    identity: dict[str, str] = field(default_factory=dict)  # what a resume, or a fellow shard, must share
    imported: dict[str, str] | None = None  # a hash of each of the project's files that it used; None is not known
    prices: dict[str, tuple[float, float]] = field(default_factory=dict)  # of a million tokens in and out, by role
    flags: list[str] = field(default_factory=list)  # what a rerun of one case needs on its command line
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)  # reasons why the run as a whole cannot be green
    coverage: Coverage | None = None
    totals: Totals | None = None
    env_written: str | None = None  # when the agent's .env was last written; empty if it has none, None if not known
    user_model: str | None = None  # which played the user
    user_scripted: bool = False
    scored_of: int | None = None  # in a run of `score`: how many conversations its sources hold
    app: str | None = None  # of a served agent, whose URL is `agent`
    untried_prompts: list[str] = field(default_factory=list)  # --prompt names these agents, and they never ran.
    agent_was_changed: bool = False  # by --model or --prompt
    variant: str | None = None  # in a matrix: a hash of its model and prompt, by which a resumed one finds this run


@dataclass
class Run:
    """A finished or interrupted run. `cases` holds no traces, so that memory stays flat; `load` adds them."""

    info: RunInfo
    cases: list[CaseResult]
    load: Callable[[CaseResult], CaseResult] = lambda case: case

    def full_cases(self) -> Iterator[CaseResult]:
        return map(self.load, self.cases)

    @cached_property
    def by_id(self) -> dict[str, list[CaseResult]]:
        found: dict[str, list[CaseResult]] = {}
        for case in self.cases:
            found.setdefault(case.id, []).append(case)
        return found

    @property
    def summary(self) -> dict[Status, int]:
        return count_statuses(self.cases)

    def usage(self, role: str) -> Usage:
        """Of the agent, the judge or the simulated user."""
        return Usage.sum(getattr(case, "usage" if role == "agent" else f"{role}_usage") for case in self.cases)

    def cost(self, role: str) -> float | None:
        usage, price = self.usage(role), self.info.prices.get(role)
        return price and (usage.input * price[0] + usage.output * price[1]) / 1e6

    @property
    def problems(self) -> list[str]:
        # A resumed run may be cut short after it has mended the tier that held these back.
        lowest = min((case.tier for case in self.cases if case.status in ("fail", "error")), default=max(TIERS))
        released = sum(case.skip == "gate" and case.tier <= lowest for case in self.cases)
        missing = self.info.planned - len(self.cases) + released
        unfinished = [f"{missing} of {self.info.planned} cases did not finish"] if missing > 0 else []
        judge = self.info.judge
        doubted = judge and not judge.trusted and self.info.stage == "release" and any(c.judged_by for c in self.cases)
        return [*self.info.problems, *unfinished, *([f"the judge is {judge.calibration}"] if judge and doubted else [])]

    @property
    def exit_code(self) -> int:
        statuses: list[Status] = [case.status for case in self.cases]
        return EXIT_CODES[combine([*statuses, "error"] if self.problems else statuses)]


def count_statuses(cases: Iterable[CaseResult]) -> dict[Status, int]:
    counts = Counter(case.status for case in cases)
    return {status: counts[status] for status in STATUSES}
