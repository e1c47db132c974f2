"""Sets up ADK's memory and artifact services separately for each test case, so that nothing leaks between cases."""

import base64

from google.adk.artifacts import InMemoryArtifactService
from google.adk.memory import InMemoryMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai import types

from adk_edd.model.case import Case


class CaseMemoryService(InMemoryMemoryService):
    """A memory service whose every search also returns all the memories that the test case lists.

    ADK's in-memory service matches by keyword, and would miss what a real service finds.
    """

    def __init__(self, case: Case) -> None:
        super().__init__()
        self._case = case

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        found = await super().search_memory(app_name=app_name, user_id=user_id, query=query)
        given = self._case.memory if user_id == self._case.user_id else ()
        found.memories[:0] = [MemoryEntry(content=types.UserContent(text), author="user") for text in given]
        return found


async def save_artifacts(case: Case, service: InMemoryArtifactService, session: Session) -> None:
    """Save the files that the case lists under `artifacts` into the session's artifact service."""
    for name, file in case.artifacts.items():
        artifact = types.Part.from_bytes(data=base64.b64decode(file.base64), mime_type=file.mime_type)
        await service.save_artifact(
            app_name=session.app_name, user_id=session.user_id, session_id=session.id, filename=name, artifact=artifact
        )
