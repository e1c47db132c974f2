"""Deciding which failed cases `accept` can update, and applying the edits.

Each proposed edit is first scored against the run's own traces, and is offered only if the case would then pass.

`adk-edd accept` updates a failed test case to expect what the agent really did. A trace is the record of what the agent
did in one conversation. An attempt is one execution of one test case, and a run is one invocation of the tool over many
cases. The stored field `CaseResult.runs` holds a case's attempts. A result's `fingerprint` is a hash of its case, and
its `stimulus` a hash of only what the agent was given.
"""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adk_edd.checks.base import Scope, Services
from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import COMPLETES, SIGN_OFF, score
from adk_edd.model.case import EXPORT_KEY, Case
from adk_edd.model.request import Request
from adk_edd.model.run import Attempt, CaseResult, Run
from adk_edd.report.lines import Line, labelled
from adk_edd.runner.defaults import config_file_in
from adk_edd.runner.runs import find_run, first_record, journals
from adk_edd.suite.criteria import read_config
from adk_edd.suite.editing.editable_file import EditableFile, with_changes
from adk_edd.suite.key_aliases import names_to_restore, translate_keys
from adk_edd.suite.loading import load_suites, suite_of
from adk_edd.suite.writing import fingerprint, input_hash
from adk_edd.support.data import leaves
from adk_edd.support.errors import CannotJudge, InputError, suggest
from adk_edd.support.files import replace_bytes
from adk_edd.support.node import KeyPath, Node, Source, plain_data
from adk_edd.support.privacy.masking import Redactor, find_mask
from adk_edd.workflows.accept.formats import Changes, format_of
from adk_edd.workflows.accept.proposal import NEVER_WEAKENED, changes_for, shown_change


@dataclass(slots=True)
class Offer:
    """A proposed edit of one case, with the lines that show it to the user."""

    result: CaseResult
    lines: list[Line]
    file: EditableFile
    path: KeyPath
    written: Any  # This is the whole case after the edit.

    def take(self) -> None:
        """Apply the edit in memory. `Offers.save` writes it to the file."""
        self.file.set(self.path, self.written)


@dataclass(slots=True)
class Refusal:
    """A case that cannot be accepted, with the reason."""

    result: CaseResult
    why: str


def run_and_cases(arguments: Sequence[str]) -> tuple[Run, list[CaseResult]]:
    """Parse `accept`'s arguments into a run and its chosen cases. By default those are all that failed or errored.

    The first argument is a run, unless it names a case of the latest run.
    """
    run, names = None, list(arguments)
    if names and not Path(names[0]).is_file():
        try:
            run = _latest_of_the_agent_itself()
        except InputError:
            run = None
    if run is None or not _named(run, names[0]):
        run = find_run(names.pop(0)) if names else _latest_of_the_agent_itself()
    if run.info.scored_of is not None:
        raise InputError("this run judged stored conversations, which have no expectations. `review` makes one a case.")
    for name in (name for name in names if not _named(run, name)):
        raise InputError(f"the run {run.info.run_id} has no case '{name}'. {suggest(name, run.by_id)}")
    chosen = {case.key for name in names for case in _named(run, name)}
    return run, [case for case in run.cases if (case.key in chosen if names else case.status in ("fail", "error"))]


def _latest_of_the_agent_itself() -> Run:
    """What another model or prompt did must not become the agent's expectation, unless the user names that run."""
    stored = [info for path in journals() if (info := first_record(path))]
    for info in stored:
        if not info.agent_was_changed:
            return find_run(info.run_id)
    if not stored:
        return find_run(None)
    raise InputError(
        "every stored run used another model or prompt than the agent's own. Run `adk-edd eval` without --model and "
        f"--prompt, or name the run that you mean: `adk-edd accept {stored[0].run_id}`."
    )


def _named(run: Run, name: str) -> list[CaseResult]:
    return run.by_id.get(name) or [case for case in run.cases if f"{case.suite}:{case.id}" == name]


class Offers:
    """Yields an `Offer` or a `Refusal` for each case, and saves the offers that were taken."""

    def __init__(self, run: Run, results: Sequence[CaseResult]) -> None:
        """Raises InputError if one of their suites has changed since the run."""
        self._run, self._results, self._config = run, results, config_file_in(run.info.flags)
        self._services = Services(Request(stage="commit"))
        self._cases: dict[tuple[str, str], Case] = {}
        self._datasets: set[str] = set()
        self._secrets: set[str] = set()
        self.files: dict[str, EditableFile] = {}
        for name in dict.fromkeys(result.file for result in results):
            self._load(name)

    def _load(self, name: str) -> None:
        if not Path(name).is_file():
            raise InputError(f"{name or 'the suite'}: no such file. Run `accept` in the folder where the run was made.")
        in_file = [result for result in self._run.cases if result.file == name]
        inherited_from = dict.fromkeys(policy for result in in_file for policy in result.rerun_with if policy != name)
        suite, *_ = load_suites([name, *inherited_from], None, self._config, lambda notice: None)
        self._secrets.update(suite.secrets)
        self._datasets.update([name] if suite.is_dataset else [])
        by_id = {case.id: case for case in suite.cases}
        for result in in_file:
            if (case := by_id.get(result.id)) and (
                fingerprint(case) == result.fingerprint or self._is_met(case, result)
            ):
                self._cases[result.key] = case
            else:
                place, what = (case.place, "has changed") if case else (name, "is gone")
                raise InputError(f"{place}: the case '{result.id}' {what} since the run. Run the suite again.")

    def _is_met(self, case: Case, result: CaseResult) -> bool:
        """Return whether an edited case now passes on the stored trace, as it does after an earlier `accept`."""
        was_alike = result.status == "fail" and input_hash(case) == result.stimulus
        return was_alike and self._still_wrong(case, self._run.load(result)) is None

    def save(self) -> None:
        """Write the edited files. Every file is validated before any is written."""
        for file, content in [(file, file.checked()) for file in self.files.values()]:
            if content is not None:
                replace_bytes(file.path, content)

    def __iter__(self) -> Iterator[Offer | Refusal]:
        for result in self._results:
            case = self._cases[result.key]
            if result.status in ("pass", "pending"):
                continue
            try:
                if fingerprint(case) != result.fingerprint:
                    raise InputError("it has been edited or accepted since the run")
                yield self._offer(case, self._run.load(result))
            except (InputError, CannotJudge) as error:
                yield Refusal(result, str(error))

    def _offer(self, case: Case, result: CaseResult) -> Offer:
        attempt = _only_attempt(result)
        if case.origin:
            raise InputError("it is generated: change the case or the limit that it comes from, and generate again")
        if case.category == "adversarial":
            raise InputError(f"what an attack expects is a ban, and {NEVER_WEAKENED}")
        if result.file in self._datasets:
            raise InputError("the datasets of agents-cli are not edited")
        file = self.files[result.file] = self.files.get(result.file) or EditableFile(Path(result.file))
        written = Node(file.data, Source(result.file)).at(*case.path).value
        if EXPORT_KEY in str(written):
            raise InputError("it is in an export: accept it in the suite that it came from, and export again")
        their_names = {} if case.adk_json else names_to_restore(written)
        written = translate_keys(Node(written, Source(result.file))).value if their_names else written
        form, changes = format_of(case, Node(written, Source(result.file))), Changes()
        verdicts = [verdict for verdict in attempt.checks if verdict.name != SIGN_OFF]
        for (check, turn), verdict in zip(plan(case), verdicts, strict=True):
            if verdict.status == "fail":
                changes |= changes_for(check, verdict, Scope(case, attempt, turn, self._services), form)
        values = plain_data(list(changes.values()))
        if find_mask(values) or Redactor().data(values) != values:
            raise InputError("what the agent did holds a credential, which is masked in the run")
        if any(secret in str(value) for value in leaves(values) for secret in self._secrets):
            raise InputError("what the agent did holds one of the suite's `secrets`")
        new = with_changes(written, changes)
        new = {their_names.get(key, key): value for key, value in new.items()} if their_names else new
        edited = self._as_a_case(case, file, new)
        if why := self._still_wrong(edited, result):
            raise InputError(why)
        file.preview_edit(case.path, new)
        lines = list(shown_change(case, edited))
        if unrun := ", ".join(dict.fromkeys(verdict.name for verdict in verdicts if verdict.status == "skipped")):
            lines += labelled("note", f"{unrun} did not run at this stage, and may yet fail", 2)
        return Offer(result, lines, file, case.path, new)

    def _as_a_case(self, case: Case, file: EditableFile, written: Any) -> Case:
        alone = with_changes(file.data, {case.path[:-1]: [written]}) if case.path else written
        node = Node(alone, Source(str(file.path), file.path.parent))
        [edited] = suite_of(file.path, node, read_config(self._config) if self._config else None).cases
        # The remaining checks are inherited from other suites.
        checks = edited.checks + case.checks[len(edited.checks) :]
        return replace(
            case, turns=edited.turns, checks=checks, final_state=edited.final_state, adk_json=edited.adk_json
        )

    def _still_wrong(self, case: Case, result: CaseResult) -> str | None:
        """Return why the case would still fail on the stored traces, by the checks that need no model, or None."""
        for attempt in (attempts := [*result.runs, *result.reruns]):
            for verdict in asyncio.run(score(case, attempt, self._services)).checks:
                if verdict.status in ("fail", "error"):
                    differs = attempt is not attempts[0]
                    why = "it is flaky: its runs failed in different ways" if differs else "it would still not pass"
                    return f"{why} ({verdict.name}: {verdict.reason})"
        return None


def _only_attempt(result: CaseResult) -> Attempt:
    """Return the attempt to accept. Raise `InputError` if the case is flaky, unjudged or rejected."""
    attempts, outcomes = [*result.runs, *result.reruns], {*result.outcomes, *result.rerun_outcomes}
    verdicts = [verdict for attempt in attempts for verdict in attempt.checks]
    if result.status == "skipped":
        raise InputError(f"it was skipped: {result.reason}")
    if crash := next((verdict for verdict in verdicts if verdict.name == COMPLETES), None):
        raise InputError(f"the conversation did not finish: {crash.reason}")
    if doubt := next((verdict for verdict in verdicts if verdict.status == "error" or verdict.undecided), None):
        raise InputError(f"{doubt.name} could not be judged: {doubt.reason}")
    if result.rejected or any(verdict.name == SIGN_OFF and verdict.status == "fail" for verdict in verdicts):
        raise InputError("a reviewer rejected it")
    failed = {tuple(verdict.status for verdict in attempt.checks if verdict.name != SIGN_OFF) for attempt in attempts}
    if outcomes != {"fail"} or len(failed) > 1:
        raise InputError(f"it is flaky: its {len(attempts)} runs did not all fail in the same way")
    return attempts[0]
