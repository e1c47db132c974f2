"""Reading text as people save it, and writing files whole or not at all."""

import json
import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from adk_edd.core import limits, overwriting
from adk_edd.core.errors import InputError

HOME = Path(".adk-edd")  # in the working folder: runs and caches


def read_bytes(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > limit:
            raise InputError(f"{path}: the file is {size / 2**20:.0f} MB, and the limit is {limit // 2**20} MB")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None


def read_text(path: Path, limit: int = limits.FILE_BYTES) -> str:
    raw = read_bytes(path, limit)
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line, byte = error.object.count(b"\n", 0, error.start) + 1, error.object[error.start]
        raise InputError(
            f"{path}:{line}: byte 0x{byte:02x} is not {error.encoding.upper()} text, and guessing a code "
            'page could change your words. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def write_text(path: Path, content: str | Iterable[str]) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file."""
    overwriting.refuse_outputs_that_were_read(path)
    # A device or pipe (/dev/stdout) must be written to, not replaced.
    special = path.exists() and not path.is_file()
    draft = path if special else path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines([content] if isinstance(content, str) else content)
            if not special:
                os.replace(draft, path)
        finally:
            if not special:
                draft.unlink(missing_ok=True)
    except BrokenPipeError:
        return  # its reader has seen enough
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
