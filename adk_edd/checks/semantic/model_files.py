"""A model's files, from a folder or from the Hugging Face Hub, loaded once per process.

The models are the small embedding and inference models with which checks compare the meaning of two texts.
"""

import json
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from adk_edd.support.errors import InputError, describe_error
from adk_edd.support.text import clip
from adk_edd.support.threads import in_thread

T = TypeVar("T")

# The thresholds were measured on these commits, and a verdict must not change when a publisher pushes another.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "cross-encoder/nli-deberta-v3-small": "fa2804872c3b4bd748f38c0185cc85775361e735",
}
_loaded: dict[tuple[Any, str], Any] = {}
_loading = threading.Lock()


def resolve_model_name(name: str, folder: Path) -> str:
    """Resolve a model's name, which may be a folder relative to the suite."""
    return str(folder / name) if (folder / name).is_dir() else name


async def load_once(load: Callable[[str], T], name: str) -> T:
    """Load a model in a thread the first time that it is asked for, and return the same object afterwards."""
    key = load, str(Path(name).resolve()) if Path(name).is_dir() else name

    def first_time() -> None:
        with _loading:
            if key not in _loaded:
                try:
                    _loaded[key] = load(name)
                except InputError:
                    raise
                except Exception as error:  # Each runtime raises its own exception types for a damaged file.
                    raise InputError(f"cannot load the model '{name}': {clip(describe_error(error))}") from None

    if key not in _loaded:
        await in_thread(first_time)
    return cast(T, _loaded[key])


class ModelFiles:
    """The files of one model, in a local folder or on the Hugging Face Hub."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._folder = Path(name).expanduser()
        self._revision = REVISIONS.get(name)
        self._why_not = "the folder has no such file"
        if not self._folder.is_dir() and (name.startswith((".", "~")) or self._folder.is_absolute()):
            raise InputError(f"there is no model folder '{name}'")
        self.config: dict[str, Any] = json.loads(self.require("config.json").read_bytes())

    def find(self, *files: str) -> Path | None:
        """Return the first of these files that is on disk, else the first that downloads, else None."""
        if self._folder.is_dir():
            return next((self._folder / file for file in files if (self._folder / file).is_file()), None)
        from huggingface_hub import hf_hub_download

        for on_disk in (True, False):
            for file in files:
                try:
                    return Path(hf_hub_download(self.name, file, revision=self._revision, local_files_only=on_disk))
                except Exception as error:  # The Hub's HTTP library, and so its exceptions, differ between versions.
                    cause = clip(" ".join(describe_error(error.__cause__ or error).split()))
                    self._why_not = f"the download failed ({cause})"
        return None

    def require(self, *files: str) -> Path:
        """Like `find`, but raise `InputError` if none of the files can be had."""
        if path := self.find(*files):
            return path
        raise self._cannot_get(*files)

    def settings(self, file: str) -> dict[str, Any]:
        """Parse an optional JSON file. The result is empty only if the model lacks it, and a failed download raises."""
        if not self._known_to_lack(file):
            if path := self.find(file):
                return dict(json.loads(path.read_bytes()))
            if not self._known_to_lack(file):
                raise self._cannot_get(file)
        return {}

    def _known_to_lack(self, file: str) -> bool:
        if self._folder.is_dir():
            return not (self._folder / file).is_file()
        from huggingface_hub import _CACHED_NO_EXIST, try_to_load_from_cache

        # The cache notes each "no such file" that the Hub has answered.
        return try_to_load_from_cache(self.name, file, revision=self._revision) is _CACHED_NO_EXIST

    def _cannot_get(self, *files: str) -> InputError:
        return InputError(
            f"cannot get {' or '.join(files)} of the model '{self.name}': {self._why_not}. "
            "Name a model on the Hugging Face Hub, or a folder that holds one."
        )
