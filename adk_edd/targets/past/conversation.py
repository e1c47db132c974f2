"""A conversation as it is listed: enough to choose it, and a way to read it when its turn comes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import CannotJudge, InputError, describe

Reader = Callable[[Any, AgentProfile | None], Awaitable[Trace]]


@dataclass(frozen=True, slots=True)
class StoredConversation:
    id: str
    place: str  # for people: a file and its line, or a database
    sources: tuple[str, ...]  # for `score`, to find it again
    reader: Reader
    key: Any  # by which its reader finds it
    app: str | None = None  # None, here and below, is not known
    user: str | None = None
    updated: float | None = None

    async def read(self, profile: AgentProfile | None) -> Trace:
        """One that cannot be read is an `error`, and stops no other."""
        try:
            return await self.reader(self.key, profile)
        except (InputError, CannotJudge) as error:
            why = str(error)
        except ValidationError as error:
            first = error.errors()[0]
            why = f"ADK cannot read {'.'.join(map(str, first['loc'])) or 'it'}: {first['msg']}"
        except Exception as error:  # stored data may have any shape
            why = f"it cannot be read: {describe(error)}"
        return Trace(error=why if why.startswith(self.sources) else f"{self.place}: {why}", blame="environment")


async def _refuse(why: str, profile: AgentProfile | None) -> Trace:
    raise CannotJudge(why)


def unreadable(name: str, place: str, source: str, why: str) -> StoredConversation:
    return StoredConversation(name, place, (source,), _refuse, why)


def is_readable(conversation: StoredConversation) -> bool:
    return conversation.reader is not _refuse
