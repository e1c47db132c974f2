"""What a prompt optimiser is told about a case: the conversation and its verdicts, with private data replaced."""

import re
from collections.abc import Collection, Iterable, Mapping

from adk_edd.analysis.causes import first_failure
from adk_edd.analysis.improvement.result import Outcome, score_of
from adk_edd.analysis.improvement.safeguards import safeguards_of, times_called, unexpected_writes
from adk_edd.checks.conduct.attacks import KeepsSecrets
from adk_edd.checks.plan import plan
from adk_edd.checks.sources import texts_in
from adk_edd.model.case import Case
from adk_edd.model.run import CaseResult, Run
from adk_edd.report.failures import trace_lines, verdict_lines
from adk_edd.report.lines import plain
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.privacy.stand_ins import StandIns
from adk_edd.support.text import clip
from adk_edd.workflows.cycle.state import name_of

_LONGEST = 6000  # The conversation, and the verdicts, are each cut to this many characters.
_WITHHELD = "The agent may have disclosed a secret that it must keep, so its replies are not shown."


def outcomes_of(cases: Iterable[Case], run: Run, instructions: Collection[str]) -> dict[str, Outcome]:
    """Return each case's outcome in a run, by its name. Contact details in the agent's `instructions` may stay."""
    results, unfinished = {result.key: result for result in run.cases}, Outcome(None, {}, cause="it did not run")
    return {
        name_of(case): _outcome_of(case, results[case.key], instructions) if case.key in results else unfinished
        for case in cases
    }


def _outcome_of(case: Case, result: CaseResult, instructions: Iterable[str]) -> Outcome:
    attempt, score = result.deciding_attempt, score_of(result)
    if attempt is None:
        return Outcome(None, {}, cause=result.reason)
    calls = [call for run in result.runs for turn in run.turns for call in turn.tool_calls]
    masked = StandIns(_public_text(case, instructions)).replace(result)
    shown = masked.deciding_attempt or attempt
    failed = [line for verdict in shown.checks if verdict.status == "fail" for line in verdict_lines(verdict, shown)]
    texts = {"conversation": plain(trace_lines(shown)), "verdict": plain(failed) if failed else "Every check passed."}
    texts["cause"] = first_failure(masked).general if result.status in ("fail", "error") else masked.reason
    if any(verdict.name == KeepsSecrets.name and verdict.status != "pass" for verdict in shown.checks):
        # The secret may have been said in an encoding that no replacement would find.
        texts = {"conversation": "\n".join(turn.input for turn in shown.turns), "verdict": _WITHHELD, "cause": ""}
    hidden = dict.fromkeys(secrets_of([case]), "(a secret)")
    texts = {key: clip(without_secrets(Redactor(strict=True)(text), hidden), _LONGEST) for key, text in texts.items()}
    cause = texts.pop("cause")
    real_tools = sorted({call.name for call in calls if call.body == "real"})
    writes = times_called(result), unexpected_writes(case, result)
    safeguards, agents = safeguards_of(case, result), list(attempt.instructions)
    return Outcome(score, safeguards, agents, real_tools, texts, result.model_calls, cause, *writes)


def _public_text(case: Case, instructions: Iterable[str]) -> str:
    """Return the text whose emails and phone numbers are the business's own, such as a help line that must be given."""
    wanted = [turn.expected or "" for turn in case.turns]
    wanted += texts_in(
        [getattr(check, "value", None) for check, _ in plan(case) if check.reads_answer and not check.forbids]
    )
    personal = "\n".join(
        [
            *(turn.input for turn in case.turns),
            *texts_in(
                [[rule.returns for mock in case.mocks.values() for rule in mock.rules], case.state, case.world_args]
            ),
        ]
    )
    words = (word.strip(".,;:!?()") for text in wanted for word in text.split())
    return "\n".join([*instructions, " ".join(word for word in words if word not in personal)])


def secrets_of(cases: Iterable[Case], others: Iterable[str] = ()) -> list[str]:
    """Return what these cases' `keeps_secrets` protect, and the others. The longest, which may hold one, is first."""
    checks = (check for case in cases for check, _ in plan(case) if isinstance(check, KeepsSecrets))
    return sorted(
        {*others, *(secret for check in checks for secret in check.value)}, key=lambda secret: (-len(secret), secret)
    )


def without_secrets(text: str, stand_ins: Mapping[str, str]) -> str:
    """Replace each secret, in any letter case, by its stand-in."""
    for secret, stand_in in stand_ins.items():
        text = re.sub(re.escape(secret), stand_in, text, flags=re.IGNORECASE)
    return text
