"""Chooses how to run test cases on an agent: in this process, or over HTTP. ADK is imported only when needed.

A target is where the test runner gets each case's trace, the record of what the agent did. A `Request` holds the
options of the run.
"""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any

from adk_edd.model.request import Request
from adk_edd.targets.served.address import Address

if TYPE_CHECKING:
    from adk_edd.targets.local.target import LocalTarget
    from adk_edd.targets.served.target import ServedTarget


def open_agent(
    agent: Any, request: Request, warn: Callable[[str], None], *, reports_unused_prompts: bool = True
) -> "AbstractAsyncContextManager[LocalTarget | ServedTarget]":
    """Return a context manager that yields the target for a server's Address, a folder, an agent or an App."""
    if isinstance(agent, Address):
        from adk_edd.targets.served.target import open_served

        return open_served(agent, request, warn)
    from adk_edd.targets.local.target import open_target

    return open_target(agent, request, reports_unused_prompts=reports_unused_prompts)
