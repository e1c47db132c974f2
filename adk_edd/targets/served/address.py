"""Validates the URL and headers of an agent that is reached over HTTP, and registers its credentials for masking.

Such an agent is called a served agent, and runs behind `adk api_server`. Masking replaces a secret with a placeholder
in all output. A `Request` holds the options of the run.
"""

import base64
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from adk_edd.model.request import Request
from adk_edd.support.errors import InputError
from adk_edd.support.privacy.masking import register_secret_header
from adk_edd.targets.served.limits import refuse_options, require_path_safe

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://\S*")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~](?:[ -~\t]*[!-~])?)\s*", re.ASCII)
_RESERVED_HEADERS = ("content-length", "content-type", "transfer-encoding")


@dataclass(frozen=True, slots=True)
class Address:
    """The URL, app name and HTTP headers with which to reach an agent on a server."""

    url: str  # Any login has been moved from the URL to a header.
    app: str
    headers: tuple[tuple[str, str], ...] = field(repr=False)

    @property
    def name(self) -> str:
        """Return the URL without its scheme."""
        return self.url.partition("://")[2]

    @property
    def secrets(self) -> Iterator[tuple[str, str]]:
        """Yield each header's name with its value, and with each part of the value that a server might echo alone."""
        for name, value in self.headers:
            scheme, _, token = value.partition(" ")
            parts = [value, token.strip(), *re.findall(r'=\s*"?([^;,"=][^;,"]*)', value)]
            with suppress(ValueError):
                if scheme.lower() == "basic":
                    login = base64.b64decode(token).decode()
                    user, _, password = login.partition(":")
                    parts += [login, password or user]
            yield from ((name, part) for part in dict.fromkeys(parts) if part)


def is_url(agent: object) -> bool:
    """Return whether the value that names an agent is a URL."""
    return isinstance(agent, str) and bool(_URL.fullmatch(agent))


def address_of(url: str, request: Request) -> Address:
    """Build an Address from a URL and the run's options, and mask its credentials in all later output.

    Raise InputError if it is invalid. The message never quotes the URL or a header's value.
    """
    __tracebackhide__ = True  # Without this, pytest would show the arguments, which may hold credentials.
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.path
    except ValueError:
        usable = False
    if not (usable and is_url(url) and url.isprintable()):
        raise InputError("the agent's URL must have the form http[s]://HOST[:PORT][/PATH]")
    if parts.query or parts.fragment:
        raise InputError("the agent's URL cannot have a ? or # part. Give the app with --app, and a key with --header.")
    if not request.app:
        raise InputError("a served agent needs --app NAME: the name of its folder on the server, as in /list-apps")
    require_path_safe("--app", request.app)
    headers = [_header(number, written) for number, written in enumerate(request.header, 1)]
    login, _, host = parts.netloc.rpartition("@")
    if login:
        pair = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}"
        headers.append(("Authorization", f"Basic {base64.b64encode(pair.encode(errors='replace')).decode()}"))
    if sum(name.lower() == "authorization" for name, _ in headers) > 1:
        raise InputError("there is more than one Authorization header. A login in the URL counts as one.")
    address = Address(f"{parts.scheme}://{host}{parts.path.rstrip('/')}", request.app, tuple(headers))
    for name, secret in address.secrets:
        register_secret_header(name, secret)
    refuse_options(request)
    return address


def without_server_options(request: Request, given: Container[str]) -> Request:
    """Return the options without `app` and `header`, for an agent that runs in this process.

    Raise InputError if either is in `given`, the options that the caller set explicitly. A project's defaults are
    dropped silently, because they may be meant for its served agent.
    """
    for name in ("app", "header"):
        if getattr(request, name) and name in given:
            raise InputError(f"--{name} is for a served agent, whose URL starts with http:// or https://")
    return request.with_options(app=None, header=())


def _header(number: int, written: str) -> tuple[str, str]:
    __tracebackhide__ = True
    if not (found := _HEADER.fullmatch(written)):
        raise InputError(f"--header number {number} must have the form 'NAME: VALUE', in quotes, on one line of ASCII")
    if found[1].lower() in _RESERVED_HEADERS:
        raise InputError(f"--header cannot set {found[1]}")
    return found[1], found[2]
