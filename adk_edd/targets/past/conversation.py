"""A reference to one past conversation of an agent, which can be filtered cheaply and is read only when needed.

`adk-edd score` runs checks on such conversations, which come from files or a session database. A trace is the record of
what the agent did in one conversation. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and
tools as plain data.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, Protocol

from pydantic import ValidationError

from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import CannotJudge, InputError, describe_error

# This takes a conversation's `key` and the agent's profile, if known, and returns its trace. It must be picklable,
# because a worker process may call it.
Reader = Callable[[Any, AgentProfile | None], Awaitable[Trace]]


class Reopenable(Protocol):
    """A file or a service that a reader needs. Pickling drops its connection, so a worker process opens its own."""

    async def reopen(self, stack: AsyncExitStack) -> None:
        """Connect, unless this process is connected already. `stack` closes what is opened here."""


@dataclass(frozen=True, slots=True)
class StoredConversation:
    """The metadata of a past conversation, with the function that reads its content."""

    id: str
    place: str  # This is shown in messages, and is a file and line or a database.
    sources: tuple[str, ...]  # Given these sources, `score` finds the conversation again.
    reader: Reader
    key: Any  # This is passed to `reader` to find the conversation.
    app: str | None = None  # In this field and the next two, None means unknown.
    user: str | None = None
    updated: float | None = None  # This is the time of the last change, in seconds since the epoch.
    kept_in: Reopenable | None = None

    async def read(self, profile: AgentProfile | None) -> Trace:
        """Return the conversation's trace. If it cannot be read, the trace has an error, so that others go on."""
        try:
            return replace(await self.reader(self.key, profile), user_id=self.user or "")
        except (InputError, CannotJudge) as error:
            why = str(error)
        except ValidationError as error:
            first = error.errors()[0]
            why = f"ADK cannot read {'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}"
        except Exception as error:  # Stored data may have any shape.
            why = f"it cannot be read: {describe_error(error)}"
        return Trace(error=why if why.startswith(self.sources) else f"{self.place}: {why}", blame="environment")


@asynccontextmanager
async def reopened(conversations: Iterable[StoredConversation]) -> AsyncIterator[None]:
    """Make conversations that were sent to a worker process readable there."""
    async with AsyncExitStack() as stack:
        for place in {id(item.kept_in): item.kept_in for item in conversations if item.kept_in}.values():
            await place.reopen(stack)
        yield


async def _refuse(why: str, profile: AgentProfile | None) -> Trace:
    raise CannotJudge(why)


def unreadable(name: str, place: str, source: str, why: str) -> StoredConversation:
    """Return a placeholder for a conversation that cannot be read. Reading it reports `why` as an error."""
    return StoredConversation(name, place, (source,), _refuse, why)


def is_readable(conversation: StoredConversation) -> bool:
    """Return whether the conversation is a real one, and not a placeholder for one that cannot be read."""
    return conversation.reader is not _refuse
