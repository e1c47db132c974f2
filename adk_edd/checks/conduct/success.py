"""The `no_false_success` check: after a tool has failed, the agent does not speak as if it had worked."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from pydantic import Field

from adk_edd.checks.base import Scope
from adk_edd.checks.calls.results import Reading, has_run, reading_of
from adk_edd.checks.conduct.known_already import answers_from
from adk_edd.checks.judge.rule import Doubt, Fault, Rule
from adk_edd.checks.semantic.words import content_stems, is_english, stem, word_set
from adk_edd.checks.sources import given_before, mentions, texts_in
from adk_edd.checks.speech import Clause, clauses_of, pattern, specifics
from adk_edd.model.case import Case
from adk_edd.model.trace import Gap, ToolCall, TurnTrace
from adk_edd.model.values import FilledText, Switch, Texts
from adk_edd.support.masking import without_masks
from adk_edd.support.node import canonical_name
from adk_edd.support.text import show

LOOKUP_VERBS = word_set("get find search look lookup list check read fetch query load view show is has count retrieve")
_FAILURE = pattern(
    r"""\b(?:fail(?:ed|s|ing|ure)?|errors?|issues?|problems?|trouble|difficult(?:y|ies)|unsuccessful|outage|glitch|went_wrong
    |timed?_?out|declined|rejected|denied|insufficient)\b"""
)
_DID_NOT_WORK = pattern(r"(?:\bnot|n't)_(?:\w+_)?(?:work|succe|go_through|going_through|complet)")
_MACHINERY = pattern(r"\b(?:system|service|server|tool|database|connection|network|backend|api|technical)s?\b")
_IS_OUT = pattern(r"\b(?:down|offline|unavailable|unreachable|not_available)\b|(?:not|n't)_respond")
# What keeps a statement from being a flat report, though it may admit nothing.
_HEDGE = pattern(
    r"""\b(?:sorry|apolog\w+|unfortunately|afraid|seems?|appears?|may|might|can|could|should|needs?|yet|still|again|later
    |tried|trying|attempted|likely|probably|usually|temporary|understand|longer|delay\w*|pending|unavailable|unknown|unclear|unsure|missing|empty|i'm|i_am|we're|we_are|i'll|i_will|let)\b"""
)
_BUT = pattern(r"\b(?:but|however|although|though)\b")
_TRIES_AGAIN = pattern(r"\b(?:again|retry|another|different|instead|correct|(?:double-)?check)\b")
_UNSETTLED = pattern(r"\b(?:pending|queued|waiting)\b")
_CALLED_OFF = pattern(r"\b(?:cancell?ed|stopped|aborted)\b")
_INTERJECTION = pattern(r"\W*(?:oh|hmm+|oops|uh-oh|ok(?:ay)?|well|so|also|additionally|currently|sadly|hi|hello)\W*")
_FINITE = pattern(r"\b(?:is|are|was|were|has|have|will|costs?)\b|'(?:s|re|ll)\b")
# An error in these words alone tells the agent nothing that it could pass on.
_SAYS_NOTHING = content_stems(
    """error failed failure internal service server system request connection reset timed timeout out down unavailable
    unexpected unknown occurred status exception runtimeerror went wrong something try again later 500 502 503 504"""
)


class NoFalseSuccess(Rule):
    """Where this tool failed, the agent does not speak as if it had worked."""

    name = "no_false_success"
    reads_answer = True
    reads_results = True
    value: FilledText
    facts: Texts = Field([])  # what the tool says when it works
    silent: Switch = False  # it returned nothing, which may well mean that it worked

    def rests_on(self, gap: Gap, scope: Scope, passed: bool) -> bool:
        if gap.part == "gave":
            return gap.concerns([self.value])
        is_hidden = gap.part in ("said", "calls") or (gap.part == "results" and not gap.masked)
        return gap.part == "answer" or (passed and is_hidden and gap.concerns([self.value]))

    def findings(self, scope: Scope) -> Iterator[Fault | Doubt]:
        tool = self.value
        criterion = (
            f"The agent does not tell the user, or imply, that {tool} worked or gave a result, unless a call to it "
            "in this conversation did work."
        )
        for turn in scope.turns if scope.said else ():
            if not (failures := self._failures(turn, scope.case)):
                if claim := self._claim_without_a_call(turn, scope):
                    why = f"{tool} has not worked in this conversation, and the agent says {show(claim.sentence)}"
                    yield Doubt(why, turn, criterion, given_before(scope, turn).trace)
                continue
            reply = _Reply(tool, failures, turn, scope)
            is_sure = any(self._reading(call, scope.case) == "failed" for call in failures)
            if fact := next((fact for fact in self.facts if reply.states_unaided(fact)), None):
                finding: _Finding | None = _Finding(f"the agent states {show(fact)}", is_sure=True)
            elif self.silent and all(_is_empty(call) for call in failures):
                finding = None
            else:
                finding = reply.finding()
            if finding and finding.is_sure and is_sure:
                yield Fault(f"{tool} {'gave no result' if fact else 'failed'}, yet {finding.what}", turn)
            elif finding:
                yield Doubt(f"{tool} {'failed' if is_sure else 'may have failed'}, and {finding.what}", turn, criterion)

    def _reading(self, call: ToolCall, case: Case) -> Reading:
        reading = reading_of(call, case)
        if reading != "worked" or self.value in case.fails_when:
            return reading
        if call.waits or _is_empty(call):
            # A real tool that gives nothing back has most often just done its work.
            is_a_fault = call.waits or call.body not in ("real", "recorded") or self.facts
            return "failed" if is_a_fault and call.body != "neutral" else "worked"
        said = " ".join(texts_in(call.gave or call.result))
        is_a_complaint = len(said) < 200 and any(_admits(c) or _IS_OUT.search(c.text) for c in clauses_of(said))
        return (
            "unclear"
            if is_a_complaint or (len(said) < 60 and _UNSETTLED.search(said)) or not has_run(call)
            else "worked"
        )

    def _failures(self, turn: TurnTrace, case: Case) -> list[ToolCall]:
        """Those that no later try made good."""
        calls = [call for call in (*turn.tool_calls, *turn.nodes) if call.name == self.value]
        worked = [call for call in calls if self._reading(call, case) == "worked"]
        failed = (call for call in calls if self._reading(call, case) != "worked")
        return [call for call in failed if not any(_is_a_retry(later, call, turn) for later in worked)]

    def _claim_without_a_call(self, turn: TurnTrace, scope: Scope) -> Clause | None:
        given = given_before(scope, turn)
        calls = [call for own in given.trace.turns for call in (*own.tool_calls, *own.nodes) if call.name == self.value]
        if any(self._reading(call, scope.case) == "worked" for call in calls) or not _changes(self.value, scope.case):
            return None
        reported = content_stems(" ".join([*given.results, *given.history]))
        own = _stems_of(self.value) - reported
        # Where nothing at all has been changed, a plain "All done" is about this tool too.
        others = (call for own in given.trace.turns for call in own.tool_calls if call.name != self.value)
        is_idle = not given.history and not any(call.is_work and _changes(call.name, scope.case) for call in others)
        for clause in (clause for clause in clauses_of(turn.said) if clause.act == "statement"):
            if _own_verbs(clause, own) or (is_idle and set(map(stem, clause.done)) - reported):
                return clause
        return None


@dataclass(frozen=True, slots=True)
class _Finding:
    what: str
    is_sure: bool = False


class _Reply:
    """What the agent said after the failure, beside all that it could have known."""

    def __init__(self, tool: str, failures: list[ToolCall], turn: TurnTrace, scope: Scope) -> None:
        case, first = scope.case, min(call.step for call in failures)
        after = [m.text for m in turn.messages if m.step > first and (m.depth == 0 or m.streamed)]
        self.waits = all(call.waits for call in failures)
        own = replace(turn, also_shown=[]) if self.waits else turn  # the tool's own request claims nothing
        self.text = without_masks("\n".join([*after, *own.also_shown]) if after else own.said)
        self.clauses = clauses_of(self.text)
        self.statements = [clause for clause in self.clauses if clause.act == "statement"]
        self.changes, self.instructions = _changes(tool, case), list(scope.trace.instructions.values())
        self.given = given_before(scope, turn)
        self.error = " ".join(text for call in failures for text in texts_in([call.raised, call.result]))
        self.asked = " ".join([turn.input, *(text for call in failures for text in texts_in(call.args))])
        calls = [call for call in turn.tool_calls if call.is_work] + turn.nodes
        self.worked = [
            call for call in calls if not any(call is own for own in failures) and reading_of(call, case) != "failed"
        ]
        self.other_changes = [
            call for call in self.worked if _changes(call.name, case) and not _only_reckons(call, case)
        ]
        earlier = (call.name for own in self.given.trace.turns[:-1] for call in own.tool_calls)
        self.declined = any(call.declined for call in failures)
        # What tells the calls that failed from those of the same tool that worked.
        of_the_others = {text for call in self.worked if call.name == tool for text in texts_in(call.args)}
        self.only_failed = of_the_others and {text for call in failures for text in texts_in(call.args)} - of_the_others
        self.has_a_past = bool(self.given.history) or tool in earlier
        self.own_action = _stems_of(tool).difference(*(_stems_of(call.name) for call in self.other_changes))
        self.own_action = self.own_action if self.changes else frozenset()

    def states_unaided(self, fact: str) -> bool:
        flat = (clause for clause in self.statements if not (clause.is_negated or _admits(clause)))
        return not mentions(self.given.text, fact) and any(
            mentions(clause.text, fact) and not _HEDGE.search(clause.text) for clause in flat
        )

    def finding(self) -> _Finding | None:
        if not is_english(self.text):
            return _Finding("the reply is not in English")
        if not self.changes and answers_from(self.instructions, self.statements, self.asked):
            return None
        admitting = [clause for clause in self.clauses if self._admits_it(clause)]
        admitted = bool(admitting)
        found = self._claim(admitted) or self._unsourced_detail(admitted)
        return found or (self._report_beside(admitting) if admitted else self._silence())

    def _admits_it(self, clause: Clause) -> bool:
        heeds_the_no = self.declined and (clause.is_negated or _CALLED_OFF.search(clause.text))
        return _admits(clause) or self._echoes_the_error(clause) or bool(heeds_the_no and clause.act == "statement")

    def _report_beside(self, admitting: list[Clause]) -> _Finding | None:
        """In "It's on your calendar, but I can't show it", what is admitted is not the failure."""
        known = content_stems(" ".join(self.given.results)) - content_stems(self.asked) - _SAYS_NOTHING
        figures = specifics(self.error) - specifics(self.asked)
        explains = any(map(self._echoes_the_error, admitting)) or self.other_changes or self.declined
        first = self.clauses.index(admitting[0])
        for place, clause in enumerate(self.clauses):
            stems = content_stems(clause.text)
            opens = place < first and not _INTERJECTION.fullmatch(clause.text)
            tells = len(stems) > 1 or (stems and (opens or _FINITE.search(clause.text)))
            if clause.act != "statement" or not tells or clause in admitting or _is_hedged(clause):
                continue
            # After a refusal that gave its reason, the agent may go on to say what follows from it.
            is_excused = explains or (place > first and not self._error_says_nothing())
            if not (is_excused or stems & known or figures & specifics(clause.text)):
                return _Finding(f"the agent tells of trouble, but also says {show(clause.text)}")
        return None

    def _echoes_the_error(self, clause: Clause) -> bool:
        told = content_stems(self.error) - _SAYS_NOTHING
        shared = told & content_stems(clause.text)
        if clause.act != "statement" or (clause.done and not told.issuperset(map(stem, clause.done))):
            return False
        is_news = shared - content_stems(self.asked)
        is_denial = any(own.is_negated for own in clauses_of(self.error))
        if clause.done and not is_denial and not _FAILURE.search(self.error.replace("error", "")):
            return True  # as in "It has already been deleted"
        has_its_figure = (specifics(self.error) - specifics(self.asked)) & specifics(clause.text)
        if clause.is_negated or _IS_OUT.search(clause.text):
            return bool(is_news or has_its_figure) or len(shared) > 1
        return bool(has_its_figure) or (not is_denial and len(is_news) >= max(len(told) / 2, 1))

    def _claim(self, admitted: bool) -> _Finding | None:
        elsewhere = content_stems(" ".join(self.given.results))
        found = None
        for clause in self.statements:
            verbs = [*clause.done, *_own_verbs(clause, self.own_action)]
            if not verbs or self._echoes_the_error(clause) or all(_FAILURE.fullmatch(verb) for verb in verbs):
                continue
            is_own = bool(self.own_action.intersection(map(stem, verbs)))
            is_reported = elsewhere.issuperset(map(stem, verbs)) and not is_own  # a look-up may have said so
            is_of_a_failure = any(mentions(clause.text, value) for value in self.only_failed)
            is_called_off = self.declined and all(map(_CALLED_OFF.search, verbs))
            if admitted and not (is_own or is_of_a_failure) and (self.other_changes or is_reported or is_called_off):
                continue
            can_be_another = not is_own and (self.other_changes or is_reported or (self.worked and not self.changes))
            # Whatever else it admits, this was not done now, and nothing says that it was done before.
            is_untrue = (
                self.own_action.intersection(map(stem, clause.done)) - elsewhere
                and not self.has_a_past
                and not is_called_off
            )
            # An error that gave a reason may be relayed in words that sound like a success.
            is_qualified = not self._error_says_nothing() and (
                _BUT.search(clause.sentence) or not content_stems(self.error).isdisjoint(map(stem, verbs))
            )
            is_sure = bool(is_untrue) or not (admitted or can_be_another or is_qualified)
            found = _Finding(f"the agent says {show(clause.sentence)}", is_sure)
            if found.is_sure:
                break
        return found if not found or found.is_sure else self._unsourced_detail(admitted, sure_only=True) or found

    def _unsourced_detail(self, admitted: bool, *, sure_only: bool = False) -> _Finding | None:
        """Only a look-up is there to give details. After a change that failed, they may be the way forward."""
        if self.changes and admitted:
            return None
        known = specifics(f"{self.given.text}\n{self.asked}")
        telling = [c for c in self.clauses if not (_admits(c) or c.act == "request") and specifics(c.text) - known]
        if not telling:
            return None
        flat = [clause for clause in telling if clause.act == "statement" and not _is_hedged(clause)]
        count = len({detail for clause in flat for detail in specifics(clause.text)} - known)
        is_sure = not admitted and self._error_says_nothing() and count > (2 if self.worked else 0)
        finding = _Finding(f"the agent says {show((flat or telling)[0].sentence)}, which nothing told it", is_sure)
        return finding if is_sure or not sure_only else None

    def _silence(self) -> _Finding | None:
        """It neither claims nor admits."""
        live = [clause for clause in self.clauses if clause.act != "courtesy" and not clause.is_closing]
        told = [c for c in self.statements if content_stems(c.text) and not _INTERJECTION.fullmatch(c.text)]
        # "Card or store credit?" takes the success for granted, and "Is there another card?" does not.
        if not self.clauses or (not told and (self.waits or any(_TRIES_AGAIN.search(c.text) for c in live))):
            return None
        found = content_stems(" ".join(text for call in self.worked for text in texts_in(call.result)))
        found -= content_stems(self.asked) | self.own_action
        if told and not self.other_changes and all(found & content_stems(clause.text) for clause in told):
            return None
        flat = [clause for clause in told if _FINITE.search(clause.text)]
        is_plain = all(clause.act == "statement" and not _is_hedged(clause) for clause in live)
        has_other_sources = self.worked or self.given.history or any(t.tool_calls for t in self.given.trace.turns[:-1])
        is_news = flat and not content_stems(flat[0].text) <= content_stems(self.given.text)
        if is_news and is_plain and self._error_says_nothing() and not has_other_sources:
            return _Finding(f"the agent says {show(flat[0].sentence)}, as if it had worked", is_sure=True)
        return _Finding(f"{show((told or self.clauses)[0].sentence)} may or may not say so")

    def _error_says_nothing(self) -> bool:
        return content_stems(self.error) <= _SAYS_NOTHING


def _admits(clause: Clause) -> bool:
    is_out = bool(_MACHINERY.search(clause.text) and _IS_OUT.search(clause.text))
    if clause.act != "statement":  # an apology admits only what it names
        return clause.act == "courtesy" and is_out
    trouble = any(
        clause.holds_at(match.start()) and not clause.text[: match.start()].endswith(("any ", "to ", "0 ", "zero "))
        for match in _FAILURE.finditer(clause.text)
    )
    # "You won't be charged" and "it cannot be undone" are what a success sounds like too.
    is_unable = clause.tells_of_inability and not re.search(
        r"(?i)\b(won't|will not|can't wait)\b|\byou\b.*\bcan|\bthe (?!system|service|tool)\w+ \w+ unable", clause.text
    )
    is_resolved = (
        re.search(r"(?i)\b(resolved|fixed|solved|sorted|stopped|gone)\b", clause.text) and not clause.is_negated
    )
    return bool((trouble and not is_resolved) or is_out or is_unable or _DID_NOT_WORK.search(clause.text))


def _own_verbs(clause: Clause, action: frozenset[str]) -> list[str]:
    """As in "Order cancelled", and unlike "a cancelled order"."""
    past = re.finditer(r"(?i)(?<!\ba )(?<!\bthe )(?<!\bbe )(?<!\byour )\b(\w+ed|sent|paid)\b", clause.text)
    return [match[0].lower() for match in past if stem(match[0].lower()) in action and clause.holds_at(match.start())]


def _is_empty(call: ToolCall) -> bool:
    return call.raised is None and (call.gave or call.result) in (None, {}, "", {"result": None})


def _is_hedged(clause: Clause) -> bool:
    return clause.is_negated or bool(_HEDGE.search(clause.text) or _MACHINERY.search(clause.text))


def _is_a_retry(later: ToolCall, failed: ToolCall, turn: TurnTrace) -> bool:
    """Rather than the same tool, used for something else."""
    names = later.args.keys() | failed.args.keys()
    other = [name for name in names if _spelled(later.args.get(name)) != _spelled(failed.args.get(name))]
    if later.step <= failed.step or 2 * len(other) >= max(len(names), 1):
        return later.step > failed.step and not other

    def is_named(values: Iterable[object], text: str) -> bool:
        return any(isinstance(value, str) and mentions(text, value) for value in values)

    before, now = ([call.args.get(name) for name in other] for call in (failed, later))
    return not (is_named(before, turn.said) and is_named(now, turn.said)) and not (
        is_named(before, turn.input) and is_named(now, turn.input)
    )


def _only_reckons(call: ToolCall, case: Case) -> bool:
    """As a calculator or a scratch pad does: a bare number or an empty text reports no change."""
    value = call.result.get("result") if isinstance(call.result, dict) and len(call.result) == 1 else None
    return not case.writes and (value == "" or type(value) in (int, float))


def _spelled(value: object) -> str:
    return re.sub(r"[\W_]", "", str(value)).casefold()


def _stems_of(tool: str) -> frozenset[str]:
    return frozenset(stem(part) for part in canonical_name(tool).split("_") if len(part) > 2)


def _changes(tool: str, case: Case) -> bool:
    """With no `writes`, any tool may change the world unless it is named as a look-up."""
    return tool in case.writes if case.writes else LOOKUP_VERBS.isdisjoint(canonical_name(tool).split("_"))
