"""Keeps track of saved pages of a listing, so that the first pages are not judged as if they were all of it."""

from collections.abc import Iterable


class Pages:
    """A page does not say which token asked for it. So a listing counts as whole once its last page has been seen."""

    def __init__(self) -> None:
        self._unfinished: dict[str, dict[str, None]] = {}
        self.last_pages: dict[str, str] = {}  # This maps a listing to the file that has its last page.

    def note(self, listing: str, file: str, *, has_next: bool) -> None:
        """Record that a file holds one page of a listing."""
        if has_next:
            self._unfinished.setdefault(listing, {})[file] = None
        else:
            self.last_pages[listing] = file

    def file_with_next_page(self, listing: str, files: Iterable[str]) -> str | None:
        """Return the last of these files that points to a next page, or None if there is none."""
        pointing = self._unfinished.get(listing, {})
        return next((file for file in reversed(list(files)) if file in pointing), None)
