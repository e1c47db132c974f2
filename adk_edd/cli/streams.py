"""Standard streams that outlive their reader, so that `| head` changes no verdict and loses no file."""

import errno
import io
import os
import sys
from typing import Any

_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EINVAL)  # Windows says EINVAL for a closed pipe


class _Outlet(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in _GONE:
                raise
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self.fileno())  # for child processes too
        return super().write(data)


def outlive_readers() -> None:
    """Below the text layer, because the agent's own `print` must not fail either: that would be blamed on it."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8", errors="backslashreplace"))  # noqa: SIM115
        elif stream is getattr(sys, f"__{name}__") and not stream.isatty():
            stream.flush()
            raw = io.BufferedWriter(_Outlet(stream.fileno(), "w", closefd=False))
            by_line = stream.line_buffering or stream.write_through
            setattr(sys, name, io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=by_line))
        elif hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
