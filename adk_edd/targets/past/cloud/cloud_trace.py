"""Reads the traces of a project from Cloud Trace, which is named as `cloudtrace://PROJECT`."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import unquote

from adk_edd.support.errors import InputError

PACKAGE = "google-cloud-trace"
_URI = re.compile(r"cloudtrace://([a-z0-9.:-]+)/?(?:\?filter=(.+))?")
_RETENTION = timedelta(days=30)
# Each turn is a trace of its own, so a conversation that was active since some time may have turns before it.
_EARLIER_TURNS = timedelta(days=1)


def traces_in(uri: str, since: float | None) -> Iterator[dict[str, Any]]:
    """Yield the traces, from every page, in the form of the API's JSON."""
    if not (named := _URI.fullmatch(uri)):
        raise InputError("write it as cloudtrace://PROJECT, or cloudtrace://PROJECT?filter=FILTER")
    from google.cloud import trace_v1

    now = datetime.now(UTC)
    start = now - _RETENTION if since is None else datetime.fromtimestamp(since, UTC) - _EARLIER_TURNS
    request = trace_v1.ListTracesRequest(
        project_id=named[1],
        view=trace_v1.ListTracesRequest.ViewType.COMPLETE,
        start_time=min(start, now - _EARLIER_TURNS),
        end_time=now,
        filter=unquote(named[2] or ""),
    )
    with trace_v1.TraceServiceClient() as client:
        for trace in client.list_traces(request):
            yield trace_v1.Trace.to_dict(trace, preserving_proto_field_name=False)
