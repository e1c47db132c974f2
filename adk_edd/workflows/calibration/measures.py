"""Measuring a judge's agreement with people's ratings, deciding whether to trust it, and reporting the figures.

The judge is a language model that scores conversations from 1 to 5 on each criterion. A label is a person's score for
the same thing. Kappa is agreement beyond chance, where 1 is perfect, and a false pass is a pass by the judge of
something that people failed. `adk-edd calibrate` uses this.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, combinations
from random import Random

from adk_edd.report.lines import Line, StyledText, labelled, table
from adk_edd.stats.agreement import Rated, kappa, kappa_interval
from adk_edd.stats.rates import wilson
from adk_edd.support.text import clip, pluralize
from adk_edd.workflows.calibration.ratings import RatedConversation, criterion_key

FEWEST_CONVERSATIONS = 30  # Agreement is measured only with at least this many rated conversations.
FEWEST_OF_A_CLASS = 5  # People must have given at least this many passes, and this many fails.
_FEWEST_TO_LIST = 10  # A criterion is listed by itself if it has this many labels.
LOWEST_KAPPA = 0.6  # A trusted judge has at least this kappa.
LOWEST_BOUND = 0.4  # The lower end of kappa's interval, and each criterion's own kappa, must reach this.
MOST_FALSE_PASSES = 0.2  # The judge may pass at most this share of what people failed.
MOST_UNJUDGED = 0.1  # The judge may give no usable scores on at most this share of conversations.
_FOLDS = 5

Interval = tuple[float, float] | None  # This is a 95% interval, or None if there is none.
Clusters = list[list[Rated]]  # Each conversation has a list of (person, judge) ratings.


@dataclass(slots=True)
class Agreement:
    """How well two raters agree over `n` pairs of ratings, on pass or fail and on the scores from 1 to 5."""

    n: int
    conversations: int
    failed_by_people: int
    agreement: float | None  # This is the share of pairs that agree on pass or fail.
    kappa: float | None
    kappa_interval: Interval
    weighted_kappa: float | None
    weighted_kappa_interval: Interval
    false_pass_rate: float | None
    false_pass_interval: Interval
    confusion: list[list[int]]  # The count for a pair of scores is at [person - 1][judge - 1].

    @property
    def lack(self) -> str | None:
        """Why there are too few labels to measure anything, or None if there are enough."""
        if self.conversations < FEWEST_CONVERSATIONS:
            return f"too few labels: {self.conversations} conversations, and it takes {FEWEST_CONVERSATIONS}"
        failed, passed = self.failed_by_people, self.n - self.failed_by_people
        if min(failed, passed) < FEWEST_OF_A_CLASS:
            what = "too few of one class" if min(failed, passed) else "only one class"
            return f"{what}: people passed {passed} and failed {failed}, and it takes {FEWEST_OF_A_CLASS} of each"
        return None


@dataclass(slots=True)
class Suggestion:
    """The threshold for the judge's score that best matches people's verdicts, with its cross-validated kappa."""

    threshold: int
    held_out_kappa: float | None


@dataclass(slots=True)
class Disagreement:
    """One rating that the judge passed and people failed, or the reverse."""

    conversation: str
    criterion: str
    human: int
    judge: int
    reason: str
    answer: str


@dataclass(slots=True)
class Findings:
    """All the figures of one calibration."""

    pass_mark: float
    overall: Agreement
    criteria: dict[str, Agreement]
    reviewers: Agreement | None  # This is the agreement between people who rated the same thing.
    suggestion: Suggestion | None
    worst: list[Disagreement]  # These are the largest disagreements.
    unjudged: int  # This counts the conversations on which the judge gave no scores.
    doubts: list[str] = field(default_factory=list)  # The judge is trusted when there are no doubts.


def measure(conversations: Sequence[RatedConversation], pass_mark: float) -> Findings:
    """Compare the judge's scores with people's. A score of `pass_mark` or more is a pass."""
    judged = [(c, [r for r in c.scores.values() if r.judge is not None]) for c in conversations]
    clusters = [[(r.human, r.judge or 0) for r in ratings] for _, ratings in judged if ratings]
    by_criterion: dict[str, Clusters] = {}
    names: dict[str, str] = {}
    for rating in chain.from_iterable(ratings for _, ratings in judged):
        name = names.setdefault(criterion_key(rating.criterion), rating.criterion)
        by_criterion.setdefault(name, []).append([(rating.human, rating.judge or 0)])
    between_people = [pairs for c in conversations if (pairs := list(_pairs_of_people(c)))]
    disagreements = [
        Disagreement(c.name, r.criterion, r.human, r.judge or 0, r.reason, c.trace.answer)
        for c, ratings in judged
        for r in ratings
        if (r.human >= pass_mark) != ((r.judge or 0) >= pass_mark)
    ]
    overall = _agreement(clusters, pass_mark)
    findings = Findings(
        pass_mark,
        overall,
        {name: _agreement(of_criterion, pass_mark) for name, of_criterion in sorted(by_criterion.items())},
        _agreement(between_people, pass_mark) if between_people else None,
        None if overall.lack else _suggestion(clusters, pass_mark),
        # Of two equal gaps, a false pass is the worse.
        sorted(disagreements, key=lambda d: (-abs(d.judge - d.human), d.human))[:5],
        sum(conversation.problem is not None for conversation in conversations),
    )
    findings.doubts = list(_doubts(findings, len(conversations)))
    return findings


def _pairs_of_people(conversation: RatedConversation) -> Iterator[Rated]:
    for rating in conversation.scores.values():
        yield from combinations((score for _, score in sorted(rating.people.items())), 2)


def _doubts(findings: Findings, total: int) -> Iterator[str]:
    overall = findings.overall
    if findings.unjudged > MOST_UNJUDGED * total:
        yield f"the judge gave no usable verdict on {findings.unjudged} of {total} conversations"
    if overall.lack:
        yield overall.lack
        return
    if (overall.kappa or 0) < LOWEST_KAPPA:
        yield f"kappa is {overall.kappa or 0:.3f}, under {LOWEST_KAPPA}"
    elif overall.kappa_interval and overall.kappa_interval[0] < LOWEST_BOUND:
        yield f"kappa may be as low as {overall.kappa_interval[0]:.2f}, under {LOWEST_BOUND}: label more"
    if (overall.false_pass_rate or 0) > MOST_FALSE_PASSES:
        yield f"it passes {overall.false_pass_rate:.1%} of what people failed, over {MOST_FALSE_PASSES:.0%}"
    for name, agreement in findings.criteria.items() if len(findings.criteria) > 1 else ():
        if not agreement.lack and (agreement.kappa or 0) < LOWEST_BOUND:
            yield f"on '{name}' alone, kappa is {agreement.kappa or 0:.2f}, under {LOWEST_BOUND}"


def _passes(clusters: Clusters, human_mark: float, judge_mark: float) -> Clusters:
    return [[(int(human >= human_mark), int(judge >= judge_mark)) for human, judge in cluster] for cluster in clusters]


def _agreement(clusters: Clusters, pass_mark: float) -> Agreement:
    verdict_clusters = _passes(clusters, pass_mark, pass_mark)
    scores, verdicts = (list(chain.from_iterable(each)) for each in (clusters, verdict_clusters))
    on_failures = [judge for human, judge in verdicts if not human]
    return Agreement(
        n=len(scores),
        conversations=len(clusters),
        failed_by_people=len(on_failures),
        agreement=sum(human == judge for human, judge in verdicts) / len(verdicts) if verdicts else None,
        kappa=kappa(verdicts),
        kappa_interval=kappa_interval(verdict_clusters),
        weighted_kappa=kappa(scores),
        weighted_kappa_interval=kappa_interval(clusters),
        false_pass_rate=sum(on_failures) / len(on_failures) if on_failures else None,
        false_pass_interval=wilson(sum(on_failures), len(on_failures)) if on_failures else None,
        confusion=[[scores.count((human, judge)) for judge in range(1, 6)] for human in range(1, 6)],
    )


def _suggestion(clusters: Clusters, pass_mark: float) -> Suggestion:
    """The judge's threshold that best matches people's verdicts; its kappa is cross-validated."""

    def best(training: Clusters) -> int:
        def fit(mark: int) -> tuple[float, float]:
            return kappa(chain.from_iterable(_passes(training, pass_mark, mark))) or 0.0, -abs(mark - pass_mark)

        return max(range(2, 6), key=fit)

    shuffled = Random(0).sample(clusters, len(clusters))
    held_out: Clusters = []
    for fold in range(_FOLDS):
        rest = [cluster for index, cluster in enumerate(shuffled) if index % _FOLDS != fold]
        held_out += _passes(shuffled[fold::_FOLDS], pass_mark, best(rest))
    return Suggestion(best(clusters), kappa(chain.from_iterable(held_out)))


def findings_lines(findings: Findings) -> Iterator[Line]:
    """Yield the report of a calibration for the terminal."""
    if findings.overall.n:
        yield f"A score of {findings.pass_mark:g} or more is a pass. Intervals are 95%."
        yield ""
        apart = findings.criteria if len(findings.criteria) > 1 else {}
        listed = {name: figures for name, figures in apart.items() if figures.n >= _FEWEST_TO_LIST}
        named = {"all": findings.overall, **listed}
        header = [StyledText(name, "dim") for name in ("", "n", "agreement", "kappa", "weighted kappa", "false passes")]
        yield from table([header, *([clip(name, 40), *_figures(figures)] for name, figures in named.items())])
        if few := len(apart) - len(listed):
            yield f"  {few:,} of {len(apart):,} criteria have under {_FEWEST_TO_LIST} labels, and count only in all."
        yield ""
        top = [StyledText(text, "dim") for text in ("people \\ judge", *"12345")]
        rows = [
            [StyledText(str(n), "dim"), *map(StyledText, map(str, row))]
            for n, row in enumerate(findings.overall.confusion, 1)
        ]
        yield from table([top, *rows])
    for number, worst in enumerate(findings.worst):
        yield from ("", "Worst disagreements:") if number == 0 else ()
        yield f"  {worst.conversation}, {clip(worst.criterion, 60)}: people {worst.human}, judge {worst.judge}"
        yield from labelled("answer", clip(" ".join(worst.answer.split()), 160))
        yield from labelled("judge", clip(" ".join(worst.reason.split()), 160)) if worst.reason else ()
    yield ""
    if people := findings.reviewers:
        agreement = f"{people.agreement:.1%}, kappa {_with(people.kappa, people.kappa_interval, '.2f')}"
        yield f"Reviewers agree with each other on {agreement}, over {pluralize(people.n, 'pair')}."
    else:
        yield "Nothing was rated by two reviewers, so their agreement is not known."
    if suggestion := findings.suggestion:
        checked = _with(suggestion.held_out_kappa, None, ".2f")
        yield f"Suggested threshold: {suggestion.threshold}, with kappa {checked} on labels that it was not fitted to."
    if findings.unjudged:
        yield f"The judge gave no usable verdict on {pluralize(findings.unjudged, 'conversation')}."


def _figures(agreement: Agreement) -> list[str]:
    return [
        str(agreement.n),
        _with(agreement.agreement, None, ".1%"),
        _with(agreement.kappa, agreement.kappa_interval, ".3f"),
        _with(agreement.weighted_kappa, agreement.weighted_kappa_interval, ".3f"),
        _with(agreement.false_pass_rate, agreement.false_pass_interval, ".1%"),
    ]


def _with(value: float | None, interval: Interval, form: str) -> str:
    if value is None:
        return "undefined"
    return f"{value:{form}}" + (f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else "")
