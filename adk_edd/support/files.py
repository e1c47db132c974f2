"""Safe file access: size limits, detection of encodings, atomic writes, and a guard against overwriting an input.

The agent under test may open prompts and data that no command-line option names. So the guard finds inputs through
Python's audit events, which are the only complete list of opened files.
"""

import contextlib
import functools
import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from adk_edd.support.errors import InputError

MAX_FILE_BYTES = 200 * 2**20  # This is the largest input file that is read.
MAX_ATTACHMENT_BYTES = 20 * 2**20  # This is the largest file that a test case may attach.
MAX_STORED_IMAGE_BYTES = 5 * 2**20  # A larger image is not kept in a stored run.
MAX_NESTING = 100  # YAML and JSON may be nested this deeply.
MAX_ALIAS_NODES = 5_000_000  # YAML aliases may expand to this many values.
MAX_ANSWER_CHARS = 1_000_000  # A longer answer from the agent is not checked.
REGEX_SECONDS = 2.0  # A user's regular expression may run for this long.

_Identity = tuple[int, int]
# These are the output files that exist already, each with the option that names it.
_outputs: dict[_Identity, tuple[str, Path]] = {}
_outputs_read: set[_Identity] = set()

HOME = Path(".adk-edd")  # This folder, inside the working folder, holds stored runs and caches.


def same_file(one: Path, other: Path) -> bool:
    """Return whether two paths name one file, following symbolic and hard links. The file need not exist yet."""
    identity = _identity(one)
    return os.path.realpath(one) == os.path.realpath(other) or (identity is not None and identity == _identity(other))


def overwrite_error(option: str, path: Path, what: str) -> InputError:
    """Return the error for an option whose output would overwrite a file that is needed."""
    return InputError(f"{path}: this is {what}, and {option} would overwrite it. Choose another file.")


@contextlib.contextmanager
def watch_output_files(outputs: Mapping[str, Path]) -> Iterator[None]:
    """Within this block, note whether anything in the process reads an output file. `outputs` is keyed by option."""
    _outputs.update({found: (option, path) for option, path in outputs.items() if (found := _identity(path))})
    if _outputs:
        _install_audit_hook()
    try:
        yield
    finally:
        _outputs.clear()
        _outputs_read.clear()


@contextlib.contextmanager
def not_counted_as_input(path: Path) -> Iterator[None]:
    """Within this block, allow the file to be read without counting it as an input."""
    identity = _identity(path)
    was_read = identity in _outputs_read
    try:
        yield
    finally:
        if identity and not was_read:
            _outputs_read.discard(identity)


def note_input(path: Any) -> None:
    """Mark a file as an input, so that it will not be overwritten if it is also a watched output."""
    if (identity := _identity(path)) in _outputs:
        _outputs_read.add(identity)


def refuse_outputs_that_were_read(only: Path | None = None) -> None:
    """Raise InputError if a watched output file, or just `only`, has been read as an input."""
    for identity in _outputs_read.copy():
        if only is None or identity == _identity(only):
            raise overwrite_error(*_outputs[identity], "an input")


def _identity(path: Any) -> _Identity | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError, TypeError):
        return None
    return status.st_dev, status.st_ino


@functools.cache  # An audit hook cannot be removed, so it is installed only once.
def _install_audit_hook() -> None:
    def on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _outputs and not arguments[2] & os.O_WRONLY:
            note_input(arguments[0])

    sys.addaudithook(on_audit_event)


@contextlib.contextmanager
def os_errors_as_input_errors(path: Path, verb: str) -> Iterator[None]:
    """Turn an OSError in this block into an InputError that names the file. `verb` is "read", "write" or the like."""
    try:
        yield
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) and verb == "read"
        raise InputError(f"{path}: {'no such file' if missing else f'cannot {verb} it: {error.strerror}'}") from None


def lock(file: BinaryIO) -> None:
    """Lock the file until it is closed. On a system without locks, do nothing: callers rely on append mode there."""
    with contextlib.suppress(ImportError, OSError):
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """Return a file's bytes. Raise InputError if it cannot be read or is larger than `limit`."""
    with os_errors_as_input_errors(path, "read"):
        if (size := path.stat().st_size) > limit:
            raise InputError(f"{path}: the file is {size / 2**20:.0f} MB, and the limit is {limit // 2**20} MB")
        return path.read_bytes()


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """Return a UTF-8, UTF-16 or UTF-32 file as text, with Unix line endings and no byte order mark."""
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
    """Write a file atomically, so that a crash or a full disk leaves the old file in place."""
    refuse_outputs_that_were_read(path)
    # A device or pipe (/dev/stdout) must be written to, not replaced.
    special = path.exists() and not path.is_file()
    draft = path if special else path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    # A broken pipe only means that the reader has stopped reading.
    with os_errors_as_input_errors(path, "write"), contextlib.suppress(BrokenPipeError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.absolute().is_relative_to(HOME.absolute()):
            ignore_in_git(HOME)
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines([content] if isinstance(content, str) else content)
            if not special:
                os.replace(draft, path)
        finally:
            if not special:
                draft.unlink(missing_ok=True)


def ignore_in_git(folder: Path, pattern: str = "*") -> None:
    """Make Git ignore files that match the pattern, by adding it to the .gitignore in this folder."""
    rules = folder / ".gitignore"
    if not rules.exists():
        folder.mkdir(parents=True, exist_ok=True)
        # The file ignores itself too, so that a run leaves nothing to commit.
        itself = "" if pattern == "*" else "# Delete the next line to commit rules of your own.\n/.gitignore\n"
        rules.write_text(f"{pattern}\n{itself}")
    elif pattern.encode() not in rules.read_bytes().splitlines():
        append_lines(rules, f"{pattern}\n", "a rule")


def replace_bytes(path: Path, data: bytes) -> None:
    """Atomically replace the content of a user's file, following symbolic links and keeping its permissions."""
    real = path.resolve()
    draft = real.with_name(f".{real.name}.{secrets.token_hex(4)}.tmp")
    with os_errors_as_input_errors(path, "write"):
        real.open("ab").close()  # This fails on a read-only file, which os.replace would overwrite without complaint.
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(real, draft)
            os.replace(draft, real)
        finally:
            draft.unlink(missing_ok=True)


def append_lines(path: Path, text: str, what: str) -> None:
    """Append text to a file, either completely or not at all, without losing what other processes append.

    `what` names the text in error messages, such as "a case".
    """
    data = text.encode("utf-8", "replace")
    with os_errors_as_input_errors(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b", buffering=0) as file:
            lock(file)
            if size := file.seek(0, os.SEEK_END):
                file.seek(0)
                if b"\0" in file.read(4):
                    raise InputError(f"{path}:1: {what} cannot be added to a UTF-16 file. Save it as UTF-8.")
                file.seek(size - 1)
                data = data if file.read(1) == b"\n" else b"\n" + data
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
