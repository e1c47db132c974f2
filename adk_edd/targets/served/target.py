"""The target that runs test cases over HTTP on an agent behind `adk api_server`, and returns a trace of each.

A target is where the test runner gets each case's trace, the record of what the agent did. An attempt is one execution
of one test case, and a run is one invocation of the tool over many cases. A profile (`AgentProfile`) describes an
agent's sub-agents, instructions and tools as plain data. A tier 1 case tests only the choice of the first tool call,
and stops before that tool runs.
"""

import contextlib
import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace
from typing import Any

import httpx
from google.genai import types

from adk_edd.adk.evaluation.simulated_user import history_of, user_model
from adk_edd.adk.events import declarations, schema_of
from adk_edd.adk.providers.resolving import is_scripted
from adk_edd.adk.traces.file_types import without_unknown_fields
from adk_edd.adk.traces.observed import Observed
from adk_edd.model.case import Case
from adk_edd.model.profile import AgentProfile, ToolProfile
from adk_edd.model.request import Request
from adk_edd.model.run import Run, RunInfo
from adk_edd.model.trace import Trace
from adk_edd.support.errors import InputError, describe_error, suggest
from adk_edd.targets.served.address import Address
from adk_edd.targets.served.client import Client, ServerFault
from adk_edd.targets.served.conversation import ServedConversation, to_request_json
from adk_edd.targets.served.limits import refuse_case
from adk_edd.targets.served.sessions import Sessions
from adk_edd.targets.target import Abilities

_MIN_REQUEST_SECONDS = 10  # A request that runs no agent gets at least this long.
_INSTRUCTION_FUNCTION = re.compile(
    r"<InstructionProvider: .*>"
)  # This is how ADK lists an instruction that is a function.


class ServedTarget:
    """Runs cases on an agent on a server, where tools cannot be mocked. It implements the Target protocol."""

    abilities = Abilities(mocks=False, stops_at_tier_1=False)

    def __init__(self, address: Address, request: Request, warn: Callable[[str], None]) -> None:
        self._address, self._request = address, request
        try:
            self._tls = httpx.create_ssl_context()
        except OSError as error:
            raise InputError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be used: {describe_error(error)}") from None
        self.sessions = Sessions(self._connect, warn)
        self.profile: AgentProfile | None = None  # An older server does not describe its agent.
        self._app_was_found, self._root = False, ""

    async def prepare(self, cases: Sequence[Case]) -> AgentProfile | None:
        """Reject the cases that cannot run on a server, and return the agent's profile if the server gives one."""
        for case in cases:
            refuse_case(case)
        # Each attempt asks again, so an outage is reported as that attempt's `error`.
        with contextlib.suppress(Exception):
            await self._find_the_app() if cases else None
        return self.profile

    def require_credentials(self) -> None:
        """Do nothing, because the server holds the model's credentials."""

    def describe(self, info: RunInfo, cases: Sequence[Case]) -> RunInfo:
        """Return `info` with the server's URL, the app and the number of attempts filled in."""
        simulator_model = next(filter(None, (user_model(case, self._request) for case in cases)), None)
        return replace(
            info,
            user_model=simulator_model.model if simulator_model else None,
            user_scripted=bool(simulator_model and is_scripted(simulator_model)),
            agent=self._address.url,
            app=self._address.app,
            num_runs=max(map(self.attempts_of, cases), default=1),
        )

    def attempts_of(self, case: Case) -> int:
        """Return how many times to run the case."""
        return self._request.attempts_of(case)

    async def trace(self, case: Case, attempt: int, *, keep_invocations: bool = False) -> Trace:
        """Run the case once and return its trace. A failure to run it is reported on the trace, and not raised."""
        try:
            return await self._converse(case, keep_invocations)
        except ServerFault as fault:
            return Trace(error=str(fault), blame="environment")
        except Exception as error:
            return Trace(error=f"the case could not be run: {describe_error(error)}", blame="environment")

    def untried_prompts(self, run: Run) -> list[str]:
        """Return nothing, because a served agent's prompts cannot be overridden."""
        return []

    async def _converse(self, case: Case, keep_invocations: bool) -> Trace:
        await self._find_the_app()
        if not self._root and any("author" not in earlier for earlier in case.history):
            self._root = await self._listed_root()
        history = history_of(case, self._root)
        conversation = ServedConversation(case, self._request, self.profile, history)
        async with self.sessions.open(case, list(map(to_request_json, history))) as session:
            await conversation.run(session)
        trace = conversation.trace
        if keep_invocations and trace.error is None:
            from adk_edd.adk.evaluation.invocations import dump_invocations

            trace.adk_invocations = dump_invocations(conversation.events, Observed(trace=Trace(trace.turns)))
        return trace

    def _connect(self) -> Client:
        return Client(self._address, self._tls, max(self._request.timeout, _MIN_REQUEST_SECONDS))

    async def _find_the_app(self) -> None:
        """Check that the app exists and fetch its profile. A server would create a session for any app name."""
        if self._app_was_found:
            return
        app = self._address.app
        async with contextlib.aclosing(self._connect()) as client:
            apps = await client.call("GET", "list-apps")
            if not (isinstance(apps, list) and all(isinstance(name, str) for name in apps)):
                raise client.unexpected_reply_error("GET /list-apps")
            if app not in apps:
                raise ServerFault(f"{self._address.url} serves no app '{app}'. {suggest(app, apps)}")
            with contextlib.suppress(ServerFault, ValueError, LookupError, TypeError, AttributeError):
                self.profile = _profile_of(await client.call("GET", "apps", app, "app-info"))
                self._root = self.profile.root
        self._app_was_found = True

    async def _listed_root(self) -> str:
        """Ask for the root agent's name. This is done only when needed, as the server loads every app to answer."""
        async with contextlib.aclosing(self._connect()) as client:
            listed = await client.call("GET", "list-apps", query="?detailed=true")
        with contextlib.suppress(LookupError, TypeError):
            return str({app["name"]: app for app in listed["apps"]}[self._address.app]["rootAgentName"])
        raise ServerFault("the server does not name its root agent, in whose name the case's history speaks")


def _profile_of(info: dict[str, Any]) -> AgentProfile:
    """Build a profile, marked incomplete as the server lists no workflow step, built-in tool or agent in a tool."""
    profile = AgentProfile(info["rootAgentName"], agents={info["rootAgentName"], *info["agents"]}, open_ended=True)
    for agent, about in info["agents"].items():
        profile.instructions[agent] = (
            None if _INSTRUCTION_FUNCTION.fullmatch(about["instruction"]) else about["instruction"]
        )
        tools = (types.Tool.model_validate(without_unknown_fields(types.Tool, tool)) for tool in about["tools"])
        for declared in declarations(tools):
            name = declared.name or ""
            profile.tools.setdefault(name, ToolProfile(name, agent, declared.description or "", schema_of(declared)))
    return profile


@contextlib.asynccontextmanager
async def open_served(address: Address, request: Request, warn: Callable[[str], None]) -> AsyncIterator[ServedTarget]:
    """Yield a target for an agent on a server. `warn` is called for each session that could not be deleted."""
    target = ServedTarget(address, request, warn)
    async with contextlib.aclosing(target.sessions):
        yield target
