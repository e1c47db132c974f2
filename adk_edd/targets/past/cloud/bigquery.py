"""Reads the table of ADK's BigQuery agent analytics plugin, which is named as `bigquery://PROJECT/DATASET/TABLE`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from adk_edd.support.errors import InputError

PACKAGE = "google-cloud-bigquery"
_URI = re.compile(r"bigquery://([a-z0-9.:-]+)/(\w+)(?:/([\w-]+))?/?")
_COLUMNS = {"timestamp", "event_type", "session_id", "invocation_id"}
# An agent inside a tool has another session and the same trace, so the rows of the chosen traces are read as well.
_QUERY = """
    WITH chosen AS (SELECT DISTINCT session_id FROM `{table}` WHERE {conditions})
    SELECT * FROM `{table}`
    WHERE session_id IN (SELECT session_id FROM chosen)
        OR trace_id IN (SELECT trace_id FROM `{table}` WHERE session_id IN (SELECT session_id FROM chosen))
"""


def rows_in(uri: str, since: float | None, ids: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yield every row of the sessions that were active since that time and have one of those ids, if any are given.

    With no filter the table is listed, which needs no query and is not billed as one.
    """
    if not (named := _URI.fullmatch(uri)):
        raise InputError("write it as bigquery://PROJECT/DATASET/TABLE")
    from google.cloud import bigquery

    with closing(bigquery.Client(project=named[1])) as client:
        table = client.get_table(bigquery.DatasetReference(named[1], named[2]).table(named[3] or "agent_events"))
        if missing := _COLUMNS - {column.name for column in table.schema}:
            raise InputError(f"this is not a table of ADK's analytics plugin: it has no {', '.join(sorted(missing))}")
        filters: dict[str, Any] = {}
        if since is not None:
            moment = datetime.fromtimestamp(since, UTC)
            filters["timestamp >= @since"] = bigquery.ScalarQueryParameter("since", "TIMESTAMP", moment)
        if ids:
            filters["session_id IN UNNEST(@ids)"] = bigquery.ArrayQueryParameter("ids", "STRING", list(ids))
        if filters or table.table_type == "VIEW":  # A view cannot be listed.
            # A table's name cannot be a parameter, so it is taken from BigQuery's own description of the table.
            name = f"{table.project}.{table.dataset_id}.{table.table_id}"
            query = _QUERY.format(table=name, conditions=" AND ".join(filters) or "TRUE")
            rows = client.query(query, bigquery.QueryJobConfig(query_parameters=list(filters.values()))).result()
        else:
            rows = client.list_rows(table)
        yield from (dict(row.items()) for row in rows)
