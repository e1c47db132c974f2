"""The result of `adk-edd mutate` as terminal text and as JSON. A survivor is a planted fault that no check caught."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from adk_edd.analysis.mutation.mutants import AgentMutation, Mutant, MutationResult, Score, scores_by
from adk_edd.report.lines import Line, StyledText, table
from adk_edd.suite.writing import inline_yaml
from adk_edd.support.text import list_first_few, pluralize

FORMAT = 1
COLUMNS = ["score", "caught", "survived", "unjudged"]
AGENT_SURVIVORS = "No case noticed these faults in the agent"
_SPOTS_SHOWN = 10


@dataclass(frozen=True, slots=True)
class WeakSpot:
    """The survivors of one case that one added check would catch."""

    case: str
    survivors: list[Mutant]

    @property
    def advice(self) -> str:
        """Where the check goes, or why there is none."""
        first = self.survivors[0]
        if first.suggestion is None:
            return "No check by code tells this from the real conversation. A `rubric` may."
        return (
            "Add to " + ("its" if first.suggested_turn is None else f"turn {first.suggested_turn + 1}'s") + " `checks`:"
        )

    @property
    def yaml(self) -> str:
        """The check as an item of a YAML list. It is empty if there is none."""
        return yaml_of(self.survivors[0])


def yaml_of(mutant: Mutant) -> str:
    """Return the mutant's suggested check as an item of a YAML list, or an empty text if it has none."""
    return "".join(f"- {name}: {inline_yaml(value)}" for name, value in (mutant.suggestion or {}).items())


def weak_spots(mutants: Sequence[Mutant]) -> list[WeakSpot]:
    """Group the survivors by the check that would catch them. Those that cost money come first."""
    groups: dict[tuple[str, str, int | None], list[Mutant]] = {}
    for mutant in (mutant for mutant in mutants if mutant.status == "survived"):
        groups.setdefault((mutant.case, repr(mutant.suggestion), mutant.suggested_turn), []).append(mutant)
    spots = [WeakSpot(case, survivors) for (case, *_), survivors in groups.items()]
    return sorted(spots, key=lambda spot: (not any(m.costs_money for m in spot.survivors), -len(spot.survivors)))


def percent(score: Score) -> str:
    """Return a score's share, rounded down so that it never seems to reach a limit that it misses."""
    return "none" if score.share is None else f"{int(score.share * 100 + 1e-9)}%"


def headline(result: MutationResult, minimum: float | None) -> str:
    """Return the score in one sentence, with the gate's verdict if there is a gate."""
    score = result.score
    if score.share is None:
        return "No mutant could be made: it takes a case that passed in the run."
    text = f"Mutation score {percent(score)}: {score.caught:,} of {pluralize(sum(score), 'mutant')} caught"
    text += f", {score.survived:,} survived" + (f", {score.unjudged:,} unjudged" if score.unjudged else "")
    if minimum is None:
        return text
    verdicts = {0: "It meets", 1: "It is under", 3: "Some cases are not in the run, so it cannot meet"}
    return f"{text}. {verdicts[result.exit_code(minimum)]} --min-score {minimum:g}."


def score_rows(scores: dict[str, Score]) -> list[list[str]]:
    """Return a row for each group: its name, its score and its three counts."""
    return [[name, percent(score), *(f"{n:,}" for n in score)] for name, score in scores.items()]


def score_tables(result: MutationResult) -> dict[str, list[list[str]]]:
    """Return the rows of the scores by kind of fault and by tool, under their headings."""
    groups = {
        "fault": scores_by(result.all_mutants, lambda m: m.kind),
        "tool": scores_by(result.all_mutants, lambda m: m.tool),
    }
    return {heading: score_rows(scores) for heading, scores in groups.items() if scores}


def idle_check_names(result: MutationResult) -> list[str]:
    """Return each check that caught nothing, with where it is."""
    return [
        f"{check.name} of {check.cases[0] if len(check.cases) == 1 else pluralize(len(check.cases), 'case')}"
        + (" (a ban, which no mutant may have broken)" if check.is_a_ban else "")
        for check in result.idle_checks
    ]


def agent_survivors(result: MutationResult) -> list[str]:
    """Return the faults in the agent that survived, other than removed sentences, which are listed by prompt."""
    survivors = (mutant for mutant in result.agent_mutants if mutant.status == "survived")
    return [mutant.description for mutant in survivors if mutant.kind != "sentence_removed"]


def unprotected_sentences(result: MutationResult) -> dict[str, list[str]]:
    """Return the sentences whose removal no case noticed, under a heading for each agent."""
    by_agent = result.agent.unprotected if result.agent else {}
    return {f"No case protects these sentences of {agent}": sentences for agent, sentences in by_agent.items()}


def remarks(result: MutationResult) -> Iterator[str]:
    """Yield what a reader must know to weigh the score."""
    reasons = Counter(mutant.why for mutant in result.all_mutants if mutant.status == "unjudged")
    for why, count in reasons.most_common(3):
        yield f"{pluralize(count, 'mutant')} unjudged, which is never caught: {why}"
    if result.not_passing:
        yield f"Left out, as they do not pass: {list_first_few(result.not_passing)}"
    if result.not_in_the_run:
        yield f"Left out, as the run lacks them or their input has changed: {list_first_few(result.not_in_the_run)}"
    if agent := result.agent:
        for why in dict.fromkeys(agent.left_out.values()):
            names = [name for name, reason in agent.left_out.items() if reason == why]
            yield f"Not counted against the broken agent: {list_first_few(names)} ({why})"
        yield f"Breaking the agent took {pluralize(agent.model_calls, 'model call')}, of at most {agent.max_calls:,}."
    yield from result.notes
    if result.run.scripted:
        yield "The run's model was scripted, and not a language model."


def mutation_lines(result: MutationResult, minimum: float | None) -> Iterator[Line]:
    """Yield the report for the terminal."""
    yield f"{pluralize(result.cases, 'passing case')} of the run {result.run.run_id}"
    spots = weak_spots(result.mutants)
    for spot in spots[:_SPOTS_SHOWN]:
        costs = " (in a write)" if any(mutant.costs_money for mutant in spot.survivors) else ""
        yield ""
        yield [StyledText("SURVIVED ", "red"), StyledText(spot.case, "bold"), costs]
        yield from (f"  {mutant.description}" for mutant in spot.survivors[:4])
        yield from [f"  and {len(spot.survivors) - 4} more"] if spot.survivors[4:] else ()
        yield ["  ", StyledText(spot.advice, "dim")]
        if spot.yaml:
            yield ["    ", StyledText(spot.yaml, "green")]
    if rest := sum(len(spot.survivors) for spot in spots[_SPOTS_SHOWN:]):
        yield from ("", f"--html and --json have the other {pluralize(rest, 'survivor')} too.")
    for heading, texts in {AGENT_SURVIVORS: agent_survivors(result), **unprotected_sentences(result)}.items():
        if texts:
            yield from ("", [StyledText("SURVIVED ", "red"), StyledText(heading, "bold")])
            yield from (f"  {text}" for text in texts)
    for heading, rows in score_tables(result).items():
        yield from ("", *table([[StyledText(text, "dim") for text in (heading, *COLUMNS)], *rows]))
    yield ""
    if idle := idle_check_names(result):
        yield f"Never caught anything: {list_first_few(idle)}"
    yield from ([StyledText(text, "dim")] for text in remarks(result))
    yield [StyledText(headline(result, minimum), "red" if result.exit_code(minimum) else "bold")]


def _agent_data(agent: AgentMutation) -> dict[str, Any]:
    return {
        "model_calls": agent.model_calls,
        "max_calls": agent.max_calls,
        "unprotected_sentences": agent.unprotected,
        "sentences": [asdict(sentence) for sentence in agent.sentences],
        "left_out": agent.left_out,
    }


def mutation_data(result: MutationResult, minimum: float | None) -> dict[str, Any]:
    """Return the result for --json."""

    def counts(score: Score) -> dict[str, Any]:
        return {"score": score.share, **score._asdict()}

    everything = result.all_mutants
    mutants = [
        {
            "description": mutant.description,
            "status": mutant.status,
            "kind": mutant.kind,
            "case": mutant.case,
            "tool": mutant.tool,
            "costs_money": mutant.costs_money,
            "caught_by": mutant.caught_by,
            "why": mutant.why,
            "check": mutant.suggestion,
            "turn": mutant.suggested_turn,
            "yaml": yaml_of(mutant),
        }
        for mutant in sorted(everything, key=lambda mutant: (mutant.status != "survived", not mutant.costs_money))
    ]
    return {
        "format": FORMAT,
        "mutated_run": result.run.run_id,
        "exit_code": result.exit_code(minimum),
        **counts(result.score),
        "by_kind": {name: counts(score) for name, score in scores_by(everything, lambda m: m.kind).items()},
        "by_tool": {name: counts(score) for name, score in scores_by(everything, lambda m: m.tool).items()},
        "never_caught": [{"check": check.name, "cases": check.cases} for check in result.idle_checks],
        "left_out": {"not_passing": result.not_passing, "not_in_the_run": result.not_in_the_run},
        "agent": _agent_data(result.agent) if result.agent else None,
        "notes": list(remarks(result)),
        "mutants": mutants,
    }
