"""Reads and writes the files of a recording, which stores model and tool replies so that a run can be replayed.

The files are indented JSON that diffs well, with private data masked.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from adk_edd.support.data import digest
from adk_edd.support.errors import InputError, require_supported_format
from adk_edd.support.files import read_text, write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.privacy.private_values import PrivateValues

FORMAT = 1  # This is the version of the files' format.
INDEX = "recording.json"  # This file holds what applies to the whole recording, such as its models and toolsets.
RECORD_AGAIN = "Record it again with --record."  # Error messages end with this advice.


def file_name(text: str) -> str:
    """Return a file name for a text that is safe on every file system, and unique even where case is ignored."""
    safe = re.sub(r"[^a-z0-9_-]+", "_", text.lower())[:100]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}"


def save(path: Path, data: dict[str, Any], *, masked: bool = False) -> None:
    """Write one file of a recording. `masked` says that the caller has masked the environment's credentials."""
    data = _masked(data, PrivateValues().data if masked else Redactor().data)
    write_text(path, json.dumps({"format": FORMAT, **data}, indent=1, ensure_ascii=False) + "\n")


def _masked(value: Any, mask: Callable[[Any], Any]) -> Any:
    """Mask the values but not the outer keys, which name cases, judges and tools."""
    if isinstance(value, dict):
        return {key: _masked(item, mask) for key, item in value.items()}
    return mask(value)


def load(path: Path) -> dict[str, Any] | None:
    """Return the content of one file of a recording, or None if it is missing. Raise InputError if it is invalid."""
    if not path.is_file():
        return None
    data = loads(read_text(path), path)
    if not isinstance(data, dict) or not isinstance(data.get("format"), int):
        raise InputError(f"{path}:1: adk-edd did not write this file")
    require_supported_format(data["format"], FORMAT, f"{path}:1", "file")
    return data


def loads(text: str, path: Path) -> Any:
    """Parse JSON text. Raise an InputError that names `path` and the line if it is invalid."""
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        line, cause = getattr(error, "lineno", 1), getattr(error, "msg", "too deep")
        raise InputError(f"{path}:{line}: not valid JSON: {cause}") from None
