"""Reads the sessions in Agent Engine or Firestore through ADK's own session services, and never writes to them."""

import os
import re
from contextlib import AbstractContextManager, AsyncExitStack

from google.adk.sessions import BaseSessionService

from adk_edd.adk.traces.trace_from_session import trace_of_session
from adk_edd.adk.web.sessions import is_results_session
from adk_edd.model.profile import AgentProfile
from adk_edd.model.trace import Trace
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.targets.past.cloud.errors import client_errors
from adk_edd.targets.past.conversation import StoredConversation

SESSION_SCHEMES = ("agentengine://", "firestore://")
_AGENT_ENGINE = re.compile(r"agentengine://(?:projects/([\w.:-]+)/locations/([\w-]+)/reasoningEngines/)?(\d+)/?")
_FIRESTORE = re.compile(r"firestore://([a-z0-9.:-]+)(?:/([\w()-]+))?/?(?:\?collection=([\w-]+))?")
_AGENT_ENGINE_FORM = "agentengine://projects/PROJECT/locations/LOCATION/reasoningEngines/ID"


class CloudSessions:
    """The sessions of one Agent Engine, or of one Firestore database."""

    def __init__(self, uri: str, name: str) -> None:
        """`name` is the URI without any secret."""
        self._uri, self._name, self._is_firestore = uri, name, uri.startswith("firestore:")
        self._service: BaseSessionService

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "_service"}

    async def reopen(self, stack: AsyncExitStack) -> None:
        """Make the session service, unless this process has it already."""
        if not hasattr(self, "_service"):
            with self._errors():
                self._service = _firestore(self._uri) if self._is_firestore else _agent_engine(self._uri)

    async def conversations(self, stack: AsyncExitStack, app: str | None) -> list[StoredConversation]:
        """List the sessions. An engine holds one app and does not store its name, so it takes any name."""
        if self._is_firestore and not app:
            raise InputError(f"{self._name}: ADK cannot list the apps in Firestore: give --app")
        await self.reopen(stack)
        with self._errors():
            listed = (await self._service.list_sessions(app_name=app or "")).sessions
        name, read = self._name, self._read
        return [
            StoredConversation(
                s.id, name, (name,), read, (s.app_name, s.user_id, s.id), app, s.user_id, s.last_update_time, self
            )
            for s in listed
            if not is_results_session(s.id)
        ]

    async def _read(self, key: tuple[str, str, str], profile: AgentProfile | None) -> Trace:
        with self._errors():
            session = await self._service.get_session(app_name=key[0], user_id=key[1], session_id=key[2])
        if session is None:
            raise CannotJudge("the session was deleted before it was read")
        return trace_of_session(session.events, session.state, profile)

    def _errors(self) -> AbstractContextManager[None]:
        return client_errors(self._name, "google-cloud-firestore" if self._is_firestore else "google-adk[gcp]")


def _agent_engine(uri: str) -> BaseSessionService:
    if not (named := _AGENT_ENGINE.fullmatch(uri)):
        raise InputError(f"write it as {_AGENT_ENGINE_FORM}")
    project, location = named[1] or os.getenv("GOOGLE_CLOUD_PROJECT"), named[2] or os.getenv("GOOGLE_CLOUD_LOCATION")
    if not (project and location):
        raise InputError(f"set GOOGLE_CLOUD_PROJECT and GOOGLE_CLOUD_LOCATION, or write it as {_AGENT_ENGINE_FORM}")
    from google.adk.sessions.vertex_ai_session_service import VertexAiSessionService

    return VertexAiSessionService(project, location, named[3])


def _firestore(uri: str) -> BaseSessionService:
    if not (named := _FIRESTORE.fullmatch(uri)):
        raise InputError("write it as firestore://PROJECT, or firestore://PROJECT/DATABASE?collection=ROOT")
    from google.cloud import firestore

    try:
        from google.adk.integrations.firestore.firestore_session_service import FirestoreSessionService
    except ImportError:
        raise InputError("the installed google-adk has no session service for Firestore: upgrade it") from None
    return FirestoreSessionService(firestore.AsyncClient(project=named[1], database=named[2]), named[3])
