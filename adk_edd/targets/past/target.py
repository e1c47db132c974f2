"""The target for `adk-edd score`: it finds and filters past conversations, so that checks can be run on them.

A target is where the test runner gets each case's trace, the record of what the agent did. Each chosen conversation
becomes one test case with the same id. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and
tools as plain data. A `Gap` marks something that could not be observed, so that a check which depends on it gives
`error` instead of a guess. Gaps are listed in the `unseen` field of a trace or a turn.
"""

import hashlib
import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from heapq import nsmallest
from pathlib import Path

from adk_edd.adk.traces.trace_from_events import SILENT_STEP
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile
from adk_edd.model.run import Run, RunInfo
from adk_edd.model.trace import Gap, Trace
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.text import list_first_few, pluralize
from adk_edd.targets.past.cloud import bigquery, cloud_trace
from adk_edd.targets.past.cloud.errors import client_errors
from adk_edd.targets.past.cloud.sessions import SESSION_SCHEMES, CloudSessions
from adk_edd.targets.past.conversation import StoredConversation, is_readable, unreadable
from adk_edd.targets.past.database import SessionDatabase, without_secrets
from adk_edd.targets.past.files import ConversationFiles
from adk_edd.targets.past.formats.cloud_trace import spans_in as cloud_trace_spans_in
from adk_edd.targets.past.records import DATABASES, SUFFIXES, files_under
from adk_edd.targets.target import Abilities

Warn = Callable[[str], None]
_SPANS_ARE_INCOMPLETE = (
    "spans hold what the models said, not what a callback or a custom agent added. Give --agent DIR if there are any."
)


@dataclass(frozen=True, slots=True)
class ConversationFilter:
    """The filters that select conversations. One whose app or time is unknown passes that filter."""

    app: str | None = None
    since: float | None = None  # Only conversations updated since this time, in seconds since the epoch, are kept.
    ids: tuple[str, ...] = ()
    sample: int | None = None  # At most this many conversations are picked, at random according to `seed`.
    seed: int = 0

    def among(self, found: list[StoredConversation], warn: Warn) -> list[StoredConversation]:
        """Return the conversations that pass the filters, or a repeatable sample of them."""
        apps, ids = {item.app for item in found}, {item.id for item in found} if self.ids else set[str]()
        if self.app and not apps & {self.app, None}:
            raise InputError(f"no conversation is of the app '{self.app}'. {suggest(self.app, filter(None, apps))}")
        for name in (name for name in self.ids if name not in ids):
            raise InputError(f"no conversation has the id '{name}'. {suggest(name, ids)}")
        for flag, given, what in (("--app", self.app, "app"), ("--since", self.since, "updated")):
            if given and (unknown_count := sum(getattr(item, what) is None for item in found if is_readable(item))):
                warn(
                    f"{flag} kept {pluralize(unknown_count, 'conversation')} unfiltered, as the source lacks that field"
                )
        kept = [
            item
            for item in found
            if self.app is None or item.app in (None, self.app)
            if self.since is None or item.updated is None or item.updated >= self.since
            if not self.ids or item.id in self.ids
        ]
        if self.sample is None:
            return kept
        # Unreadable conversations are kept in addition to the sample, so that they are reported. The sample is picked
        # by hash, so that a seed picks the same ones in any order, and mostly the same as the source grows.
        picked = set(
            map(id, nsmallest(self.sample, filter(is_readable, kept), key=lambda item: digest([self.seed, item.id])))
        )
        return [item for item in kept if id(item) in picked or not is_readable(item)]


class PastTarget:
    """Gives the traces of past conversations, without running an agent. It implements the Target protocol."""

    abilities = Abilities(runs_the_agent=False)

    def __init__(
        self, name: str, conversations: dict[str, StoredConversation], found: int, profile: AgentProfile | None
    ) -> None:
        """`conversations` are the chosen ones by case id, of `found` in all the sources."""
        self.name, self.conversations, self._found, self._profile = name, conversations, found, profile

    def part(self, ids: Iterable[str]) -> "PastTarget":
        """Return a target for some of the conversations, which can be sent to a worker process."""
        profile = self._profile and replace(self._profile, own_model=None)
        return PastTarget(self.name, {name: self.conversations[name] for name in ids}, self._found, profile)

    def versions(self) -> Iterator[str]:
        """Yield texts that together change if any conversation does: ids with their times, and hashes of files."""
        yield from (f"{name} {conversation.updated}" for name, conversation in self.conversations.items())
        for name in {name for item in self.conversations.values() for name in item.sources if not _is_a_service(name)}:
            with open(name, "rb") as file:
                yield hashlib.file_digest(file, "sha256").hexdigest()

    def has_changed_since(self, case_id: str, moment: float) -> bool:
        """Return whether a conversation may have gone on, or its file may have been replaced, since that time."""
        conversation = self.conversations[case_id]
        if files := [name for name in conversation.sources if not _is_a_service(name)]:
            return any(max((status := os.stat(name)).st_mtime, status.st_ctime) > moment for name in files)
        return conversation.updated is None or conversation.updated > moment

    async def prepare(self, cases: Sequence[Case]) -> AgentProfile | None:
        """Return the agent's profile, if one was given."""
        return self._profile

    def require_credentials(self) -> None:
        """Do nothing, because no agent is called."""

    def describe(self, info: RunInfo, cases: Sequence[Case]) -> RunInfo:
        """Return `info` with the name of the source and the number of conversations found in it."""
        return replace(info, agent=self.name, scored_of=self._found)

    def attempts_of(self, case: Case) -> int:
        """Return 1, because a past conversation happened once."""
        return 1

    async def trace(self, case: Case, attempt: int, *, keep_invocations: bool = False) -> Trace:
        """Read the conversation that has the case's id."""
        trace = await self.conversations[case.id].read(self._profile)
        trace.started_as = case.started_as
        for gaps in () if self._profile else (trace.unseen, *(turn.unseen for turn in trace.turns)):
            gaps[:] = map(_with_a_hint, gaps)
        return trace

    def untried_prompts(self, run: Run) -> list[str]:
        """Return nothing, because no prompt is overridden."""
        return []


@asynccontextmanager
async def open_past(
    sources: Sequence[str], choice: ConversationFilter, profile: AgentProfile | None, warn: Warn, *, timed: bool = False
) -> AsyncIterator[PastTarget]:
    """Yield a target for the chosen conversations. Each source is a file, a folder or a service's URI.

    With `timed`, each conversation has its time even if no filter needs it, which costs a database another query.
    """
    async with AsyncExitStack() as stack:
        stack.callback((files := ConversationFiles()).close)
        found: list[StoredConversation] = []
        for name in _unique_sources(sources, warn):
            if name.startswith(SESSION_SCHEMES):
                found += await CloudSessions(name, without_secrets(name)).conversations(stack, choice.app)
            elif name.startswith(("bigquery://", "cloudtrace://")):
                _download(name, choice, files)
            elif _is_a_service(name):
                try:
                    found += await SessionDatabase(name).conversations(
                        stack, choice.app, timed=timed or choice.since is not None
                    )
                except InputError as error:
                    if name in sources:
                        raise
                    found.append(unreadable(Path(name).name, name, name, str(error)))
            else:
                found += files.conversations_in(name)
        found += files.conversations_of_events()
        found += (traced := list(files.conversations_of_spans()))
        if profile is None and any(map(is_readable, traced)):
            warn(_SPANS_ARE_INCOMPLETE)
        first = without_secrets(sources[0]) if "://" in sources[0] else sources[0]
        name = first + (f" and {len(sources) - 1} more" if sources[1:] else "")
        if not any(map(is_readable, found)):
            raise InputError((await found[0].read(None)).error if found else f"{name}: there is no conversation here")
        files.spool.share()
        yield PastTarget(name, _by_case_id(choice.among(found, warn)), len(found), profile)


def _download(uri: str, choice: ConversationFilter, files: ConversationFiles) -> None:
    """Copy a service's rows or spans into the spool, since one conversation's may be on any of its pages."""
    name = without_secrets(uri)
    if uri.startswith("bigquery:"):
        with client_errors(name, bigquery.PACKAGE):
            for row in bigquery.rows_in(uri, choice.since, choice.ids):
                files.rows.add(row, name)
    else:
        with client_errors(name, cloud_trace.PACKAGE):
            for trace in cloud_trace.traces_in(uri, choice.since):
                files.spans.add(cloud_trace_spans_in([trace]), name, "Cloud Trace")


def _is_a_service(source: str) -> bool:
    return "://" in source or source.lower().endswith(DATABASES)


def _unique_sources(sources: Iterable[str], warn: Warn) -> Iterator[str]:
    seen, others = set[str](), []
    for source in sources:
        if "://" not in source and not os.path.exists(source):
            raise InputError(f"{without_secrets(source)}: no such file or folder")
        for name in files_under(Path(source), set()) if os.path.isdir(source) else [source]:
            if name != source and not name.lower().endswith(SUFFIXES + DATABASES):
                others += [] if name.endswith(("-wal", "-shm", "-journal")) else [name]
            elif "://" not in name and os.path.exists(name) and not os.path.isfile(name):
                raise InputError(f"{name}: this is not an ordinary file, and it must be read twice. Save it first.")
            elif (real := name if "://" in name else os.path.realpath(name)) not in seen:
                seen.add(real)
                yield name
    if others:
        warn(f"passed over, as no name ends in {', '.join(SUFFIXES + DATABASES)}: {list_first_few(others)}")


def _with_a_hint(gap: Gap) -> Gap:
    is_in_its_code = gap.part in ("prompt", "schemas", "unreported") or gap.why == SILENT_STEP
    return replace(gap, why=f"{gap.why} (--agent DIR may tell)") if is_in_its_code else gap


def _by_case_id(conversations: list[StoredConversation]) -> dict[str, StoredConversation]:
    """Give each conversation a unique id. Two users may share a session id, and two sources may hold one session."""
    uses, repeats = Counter(c.id for c in conversations), Counter[str]()
    named: dict[str, StoredConversation] = {}
    for conversation in conversations:
        original = conversation.id
        name = base = (
            f"{original}@{conversation.user or Path(conversation.sources[0]).name}" if uses[original] > 1 else original
        )
        while name in named:
            repeats[base] += 1
            name = f"{base}#{repeats[base] + 1}"
        named[name] = conversation
    return named
