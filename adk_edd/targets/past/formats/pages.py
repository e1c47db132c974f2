"""Keeps track of saved pages of a listing, so that the first pages are not judged as if they were all of it."""

from collections.abc import Iterable


class Pages:
    """A page does not say which token asked for it. So a listing counts as whole once its last page has been seen."""

    def __init__(self) -> None:
        self._unfinished: dict[str, dict[str, None]] = {}
        self._finished: set[str] = set()

    def note(self, listing: str, file: str, *, has_next: bool) -> None:
        """Record that a file holds one page of a listing."""
        if has_next:
            self._unfinished.setdefault(listing, {})[file] = None
        else:
            self._finished.add(listing)

    def cut_off_file(self, listing: str, files: Iterable[str]) -> str | None:
        """Return the last of these files that points to a next page, if the listing's last page is missing."""
        pointing = {} if listing in self._finished else self._unfinished.get(listing, {})
        return next((file for file in reversed(list(files)) if file in pointing), None)
