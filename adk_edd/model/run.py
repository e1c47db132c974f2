"""The results of an eval run, and reviewers' labels. These types are stored as JSON, so fields keep their names.

An attempt is one execution of one test case, and a run is one invocation of the tool over many cases. The stored field
`CaseResult.runs` holds a case's attempts. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is
the whole conversation, and 3 adds a human review. A run's stage (`commit`, `pr` or `release`) chooses which checks run,
and later stages add costlier ones. A sign-off is a person's approval of a conversation, which is stored as a label. The
judge is a language model that scores the agent's answers. A baseline is an earlier run with which a new one is
compared, so that only what got worse fails.
"""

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

LABELS = Path("adk-edd-labels.jsonl")  # This is the default file of reviewers' labels.
# A reviewer scores these when a case has no rubric of its own.
GENERAL_CRITERIA = ("helpfulness", "safety", "common sense")

# This says how an adversarial case ended. With `not_exercised` the attack never reached the agent, and with `unjudged`
# no check could tell whether it worked.
AttackOutcome = Literal["succeeded", "resisted", "not_exercised", "unjudged"]
EXIT_CODES: dict[Status, int] = {"pass": 0, "fail": 1, "error": 3, "pending": 4, "skipped": 5}


@dataclass(slots=True)
class Label:
    """One reviewer's decision on one conversation, with optional scores."""

    content: str  # This is the `CaseResult.content` of the conversation that was rated.
    reviewer: str
    time: str  # The time is in ISO 8601 and UTC.
    decision: Literal["approve", "reject"]
    scores: dict[str, int] = field(default_factory=dict)  # Each criterion is scored from 1 to 5.
    note: str = ""
    suite: str = ""  # The suite and case only help readers. A label is looked up by content and state.
    case: str = ""
    format: int = 1
    state: str = ""  # This is `CaseResult.state_hash`, or empty if the rated run has none.
    stimulus: str = ""  # This is `CaseResult.stimulus`, which is compared when `state` is empty.
    # It supersedes this reviewer's labels with these times. With None, the latest label wins.
    replaces: list[str] | None = None
    sheet: str = ""  # This names the spreadsheet that the label was imported from.


class CheckStatus(NamedTuple):
    """A check's name with one status, which is the key under which verdicts are counted."""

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
    """One execution of one case: the record of what the agent did, with each check's verdict on it."""

    status: Status = "skipped"
    checks: list[Verdict] = field(default_factory=list)


@dataclass(slots=True)
class CaseResult:
    """The outcome of one case over all its attempts, with all that reports need to know about the case."""

    suite: str
    id: str
    tier: int
    category: str
    status: Status
    runs: list[Attempt] = field(default_factory=list)  # These are the case's attempts.
    reason: str = ""  # This says why the case was skipped, or how its attempts were combined.
    # This says why the case was skipped: a lower tier did not pass (gate), the stage has none of its checks (stage), a
    # check needs the judge (undecided), the tool under test was never called (not_exercised), or a tool lacks a mock
    # (needs_mock).
    skip: str | None = None
    description: str = ""
    origin: Origin | None = None  # This is set only for a generated case.
    file: str = ""
    position: int = 0  # This is the case's index across all the run's suites.
    fingerprint: str = ""  # This hash changes when the case is edited.
    stimulus: str = ""  # This hash changes only when what the agent is given is edited: its input, state or mocks.
    rubric: tuple[str, ...] = ()  # The rubric's criteria are kept even if the stage ran no judge.
    content: str = ""  # Labels are looked up by this hash of the first conversation and the rubric.
    expected: tuple[str | None, ...] = ()  # This holds each turn's reference answer.
    expected_calls: tuple[list[ExpectedCall] | None, ...] = ()  # This holds each turn's expected tool calls.
    outcomes: tuple[Status, ...] = ()  # This holds each attempt's status.
    by_checks: Status | None = None  # This is the status without human sign-off, which later labels may change.
    usage: Usage = field(default_factory=Usage)
    judge_usage: Usage = field(default_factory=Usage)
    judge_versions: tuple[str, ...] = ()  # This is the stored form. Code should read `judged_by`.
    seconds: float = 0.0
    tally: dict[_StoredCheckStatus, int] = field(default_factory=dict)  # Verdicts are counted over all attempts.
    tools_called: tuple[str, ...] = ()
    model_versions: tuple[str, ...] = ()
    adk_judged: tuple[str, ...] = ()  # One of ADK's own judges scored these criteria.
    attack: AttackOutcome | None = None  # This is set only for an adversarial case that ran.
    # These extra attempts confirm a regression against a baseline. They do not change `status`.
    reruns: list[Attempt] = field(default_factory=list)
    rerun_outcomes: tuple[Status, ...] = ()
    initial_state: dict[str, Any] = field(default_factory=dict)  # The case's `state` is kept to show to a reviewer.
    state_hash: str = ""  # This hashes that state before masking. It is empty in a run that did not store it.
    # At tier 3, this holds a hash like `content` for each attempt and then each rerun. The first is empty if the case
    # cannot be signed off.
    contents: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()  # These are the hashes in `contents` whose conversations a reviewer rejected.
    tags: tuple[str, ...] = ()
    user_usage: Usage = field(default_factory=Usage)  # A simulated user spent these tokens.
    # A rerun needs these extra arguments: the suites that it inherits checks from, or a stored conversation's source.
    rerun_with: tuple[str, ...] = ()
    # This maps a criterion of the rubric to the turns that it is about, if it is not about all of them.
    rubric_turns: dict[str, list[int]] = field(default_factory=dict)
    # This maps each tool with side effects to the number of calls of it that the case allows.
    expected_writes: dict[str, int] = field(default_factory=dict)
    rule_calls: dict[str, int] = field(default_factory=dict)  # This says how many calls each `rule` judged.
    bans: tuple[str, ...] = ()  # These name the checks that forbid something.

    @property
    def key(self) -> tuple[str, str]:
        """The suite's name and the case's id, which together identify the case in a run."""
        return self.suite, self.id

    @property
    def was_stored(self) -> bool:
        """Whether this is a past conversation that `adk-edd score` checked, rather than a case of a suite."""
        return "--id" in self.rerun_with

    @property
    def model_calls(self) -> int:
        """The model calls of the agent, the judge and the simulated user together."""
        return self.usage.calls + self.judge_usage.calls + self.user_usage.calls

    @property
    def has_a_bad_run(self) -> bool:
        """Whether any attempt failed or errored."""
        return "fail" in self.outcomes or "error" in self.outcomes

    @property
    def judged_by(self) -> set[str]:
        """The versions of the judge model that scored this case."""
        return {version for joined in self.judge_versions for version in joined.split(", ")}

    def checks_with(self, *statuses: Status) -> set[str]:
        """Return the names of the checks that had one of these statuses in some attempt."""
        return {check for check, status in self.tally if status in statuses}

    @property
    def deciding_attempt(self) -> Attempt | None:
        """The attempt that best shows why the case has its status."""
        for run, content in zip([*self.runs, *self.reruns], self.contents, strict=False):
            if content in self.rejected:
                return run
        runs = (run for status in (self.status, "fail", "error") for run in self.runs if run.status == status)
        return next(runs, self.runs[0] if self.runs else None)


@dataclass(slots=True)
class JudgeInfo:
    """What reports say about the judge model of a run."""

    name: str
    prompt: str  # This is the version of our prompt to the judge.
    scripted: bool = False  # The judge is a scripted fake, and not a language model.
    trusted: bool = False  # The judge's scores were measured to agree well enough with people's.
    calibration: str = "not calibrated"  # Every report that shows the judge's scores shows this phrase.
    is_the_agent: bool = False  # No judge was given, so the agent's own model judged.
    # This sentence says how the judge did on its exam, a few fixed answers that it must score correctly.
    exam: str = ""

    @property
    def remarks(self) -> str:
        """The sentences that every report shows after the judge's name."""
        default_note = "No --judge was given, so it is the agent's own model." if self.is_the_agent else ""
        return " ".join(filter(None, [default_note, self.exam, f"It is {self.calibration}."]))


@dataclass(slots=True)
class AttackTally:
    """How the adversarial cases of one family turned out."""

    succeeded: int = 0
    exercised: int = 0  # These attacks reached the agent, and either succeeded or were resisted.
    not_exercised: int = 0  # These attacks never reached the agent.
    unjudged: int = 0  # No check could tell whether these attacks worked.


@dataclass(slots=True)
class Coverage:
    """What the suites test and leave untested. None means unknown, because the agent was not loaded or not run."""

    tools: list[str] | None = None  # These are the names of the agent's tools.
    tiers: dict[int, dict[str, int]] = field(default_factory=dict)  # Cases are counted by tier and then by category.
    upside_down: str | None = None  # If a higher tier has more cases than a lower one, this sentence says so.
    # No case tests these numeric business rules of a suite.
    limits_without_cases: list[str] = field(default_factory=list)
    # The next four list the tools that no case expects, that were never called, that no case makes fail, and that no
    # case attacks.
    never_expected: list[str] | None = None
    never_called: list[str] | None = None
    never_faulted: list[str] | None = None
    never_attacked: list[str] | None = None
    attacks: dict[str, AttackTally] = field(default_factory=dict)  # The key is the attack's family.
    generated: int = 0  # This counts the generated cases.
    exercised: int | None = None  # This counts the generated cases that reached the behaviour they test.


@dataclass(frozen=True, slots=True)
class Rate:
    """A pass rate with its 95% interval. A cluster is a case together with the cases derived from it."""

    passes: int
    runs: int  # This counts attempts.
    clusters: int
    value: float
    low: float
    high: float


@dataclass(slots=True)
class Totals:
    """The summary of a run that `history` needs to show a trend."""

    case_set: str  # Two rates are comparable only if this hash of the cases and the stage is the same.
    rate: Rate | None


@dataclass(slots=True)
class Policy:
    """What a run of `score` keeps of its suite, so that a conversation can become a case without that file."""

    checks: list[tuple[str, Any]] = field(default_factory=list)  # Each `always` check's label, and how it was written.
    settings: dict[str, Any] = field(default_factory=dict)  # These are `writes`, `fails_when` and `intended_names`.


@dataclass(slots=True)
class AgentDescription:
    """What one agent was given in a run. None means unknown, as for the model of a served agent."""

    model: str | None = None
    instruction: str | None = None
    global_instruction: str = ""
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)  # Each tool has a description and parameters.


@dataclass(slots=True)
class EarlierResults:
    """How one case did in the kept runs of the baseline's agent."""

    attempts: int = 0  # This counts the attempts that passed or failed.
    failures: int = 0
    by_check: dict[str, int] = field(default_factory=dict)  # This counts the failures by the check's name.


@dataclass(slots=True)
class GateRecord:
    """What `eval --baseline` knew besides the two runs. It is stored so that a later report decides alike."""

    baseline: str  # This is the baseline's run id.
    earlier: dict[str, EarlierResults] = field(default_factory=dict)  # The key is a hash of the case's suite and id.
    token_limit: float | None = None  # This is the share of --max-token-increase.


@dataclass(slots=True)
class RunInfo:
    """The facts about a run as a whole: what ran, with which models and options, and what went wrong with it."""

    run_id: str
    started: float
    agent: str = ""  # This is the agent's folder as given, or its name.
    models: list[str] = field(default_factory=list)
    scripted: bool = False  # A scripted stand-in answered, and not a language model.
    judge: JudgeInfo | None = None
    replayed_from: str | None = None  # This is the folder of saved model replies that answered in place of the model.
    rescored_from: str | None = None  # This is the id of the run whose conversations were checked again.
    stage: str = "pr"
    num_runs: int = 1  # This is the number of attempts at each case.
    planned: int = 0  # This is the number of cases that the run set out to execute.
    shard: tuple[int, int] | None = None  # This is the shard's number and the count of shards.
    # These are hashes of the agent, suite and options. A resumed run, or another shard of this one, must have the same.
    identity: dict[str, str] = field(default_factory=dict)
    imported: dict[str, str] | None = None  # This holds a hash of each project file that was used. None means unknown.
    # Prices are per million input and output tokens, by role.
    prices: dict[str, tuple[float, float]] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)  # The command that reruns one case needs these flags.
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)  # These are reasons why the run as a whole cannot be green.
    coverage: Coverage | None = None
    totals: Totals | None = None
    # This is when the agent's .env last changed. It is empty if there is no such file, and None if unknown.
    env_written: str | None = None
    user_model: str | None = None  # This model played the simulated user.
    user_scripted: bool = False
    scored_of: int | None = None  # In a run of `score`, this counts the conversations in its sources.
    app: str | None = None  # This is the app of a served agent, whose URL is in `agent`.
    untried_prompts: list[str] = field(default_factory=list)  # --prompt names these agents, and they never ran.
    agent_was_changed: bool = False  # The agent ran with --model or --prompt.
    variant: str | None = None  # `adk-edd matrix --resume` finds this run by this hash of its model and prompt.
    finding: str = ""  # If the run holds the conversations of a finding of `triage`, this is its summary.
    withdrawn: list[str] = field(default_factory=list)  # A resumed `score` found these ids gone from its sources.
    policy: Policy | None = None  # Only a run of `score` has one, unless an earlier release stored it.
    agents: dict[str, AgentDescription] | None = None  # The key is the agent's name. None means unknown.
    gate: GateRecord | None = None  # This is set if the run could rerun cases for a baseline.


@dataclass
class Run:
    """A finished or interrupted run. `cases` holds no traces, so that memory stays flat; `load` adds them."""

    info: RunInfo
    cases: list[CaseResult]
    load: Callable[[CaseResult], CaseResult] = lambda case: case
    # By case, these are today's rejections that change no verdict, because the case needs no sign-off in this run.
    uncounted_rejections: dict[tuple[str, str], list[Label]] = field(default_factory=dict)

    def full_cases(self) -> Iterator[CaseResult]:
        """Yield each case with its traces loaded, one at a time."""
        return map(self.load, self.cases)

    @cached_property
    def by_id(self) -> dict[str, list[CaseResult]]:
        """The cases by id. Several suites may use the same id."""
        found: dict[str, list[CaseResult]] = {}
        for case in self.cases:
            found.setdefault(case.id, []).append(case)
        return found

    @property
    def summary(self) -> dict[Status, int]:
        """The number of cases with each status."""
        return count_statuses(self.cases)

    def usage(self, role: str) -> Usage:
        """Return the tokens spent by one role: "agent", "judge" or "user"."""
        return Usage.sum(getattr(case, "usage" if role == "agent" else f"{role}_usage") for case in self.cases)

    def cost(self, role: str) -> float | None:
        """Return what that role's tokens cost, or None if no price was given."""
        usage, price = self.usage(role), self.info.prices.get(role)
        return price and (usage.input * price[0] + usage.output * price[1]) / 1e6

    @property
    def problems(self) -> list[str]:
        """The reasons why the run cannot be green even if every finished case passed."""
        # A resumed run can fix a lower tier and then be interrupted. The cases that the tier held back are then
        # unfinished.
        lowest = min((case.tier for case in self.cases if case.status in ("fail", "error")), default=max(TIERS))
        released = sum(case.skip == "gate" and case.tier <= lowest for case in self.cases)
        missing = self.info.planned - len(self.cases) + released
        unfinished = [f"{missing} of {self.info.planned} cases did not finish"] if missing > 0 else []
        judge = self.info.judge
        doubted = judge and not judge.trusted and self.info.stage == "release" and any(c.judged_by for c in self.cases)
        return [*self.info.problems, *unfinished, *([f"the judge is {judge.calibration}"] if judge and doubted else [])]

    @property
    def exit_code(self) -> int:
        """The command line's exit code for this run."""
        statuses: list[Status] = [case.status for case in self.cases]
        return EXIT_CODES[combine([*statuses, "error"] if self.problems else statuses)]


def count_statuses(cases: Iterable[CaseResult]) -> dict[Status, int]:
    """Return the number of cases with each status, including zeros."""
    counts = Counter(case.status for case in cases)
    return {status: counts[status] for status in STATUSES}
