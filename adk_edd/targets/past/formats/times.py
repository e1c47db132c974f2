"""Parses the timestamps in exported files."""

from datetime import UTC, datetime


def seconds_of(written: str | float | datetime) -> float:
    """Return seconds since the epoch. A time with no zone is in UTC, as Google's tools print it."""
    if not isinstance(written, datetime):
        try:
            written = datetime.fromtimestamp(float(written), UTC)
        except ValueError:
            written = datetime.fromisoformat(str(written).removesuffix(" UTC"))
    return (written if written.tzinfo else written.replace(tzinfo=UTC)).timestamp()
