"""The folder of `adk-edd improve --out`: the new instructions, their diff, and the report."""

import hashlib
from pathlib import Path

from adk_edd.analysis.improvement.result import Improvement
from adk_edd.report.html.improvement import write_improvement_page
from adk_edd.report.improvement import diff_text
from adk_edd.support import recording
from adk_edd.support.errors import InputError
from adk_edd.support.files import read_bytes, same_file, write_text

PROMPTS, DIFF, REPORT = "prompts", "changes.diff", "report.html"
_WRITTEN = ".written.json"  # This has a hash of each file as it was written, which shows if someone has edited it.


def require_replaceable(folder: Path, inputs: list[Path]) -> None:
    """Raise InputError if writing the result would replace an input, or a file that someone wrote or edited."""
    written = (recording.load(folder / _WRITTEN) or {}).get("files", {})
    for path in _our_files(folder):
        if any(same_file(path, given) for given in inputs):
            raise InputError(f"--out would replace {path}, which is an input (--prompt). Name another folder.")
        if written.get(path.name) != _hash(path):
            raise InputError(f"--out would replace {path}, which holds your own work. Name another folder.")


def write_result(result: Improvement, folder: Path) -> None:
    """Write the result as it stands. An instruction is written in full, since a masked one could not be used."""
    wanted = {folder / PROMPTS / f"{agent}.txt": text for agent, text in result.changed.items()}
    for path, text in wanted.items():
        write_text(path, text)
    for path in (path for path in (folder / PROMPTS).glob("*.txt") if path not in wanted):
        path.unlink()
    write_text(folder / DIFF, diff_text(result))
    write_improvement_page(result, folder / REPORT)
    recording.save(folder / _WRITTEN, {"files": {path.name: _hash(path) for path in _our_files(folder)}})


def _our_files(folder: Path) -> list[Path]:
    return [path for path in (*(folder / PROMPTS).glob("*.txt"), folder / DIFF, folder / REPORT) if path.is_file()]


def _hash(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()
