"""Computing what changed between two states of a world, and applying that change to the first state again.

A state is plain JSON data. A run stores only the edits, so that a large database does not fill its journal.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from adk_edd.model.trace import WorldEdit


def edits_between(before: Any, after: Any, path: tuple[str | int, ...] = ()) -> Iterator[WorldEdit]:
    """Yield the edits that turn `before` into `after`. Both are mappings, or both are lists."""
    if isinstance(before, dict):
        inner = [key for key in after if key in before and _are_like_containers(before[key], after[key])]
        nested = set(inner)
        values = {k: v for k, v in after.items() if k not in nested and (k not in before or _differ(before[k], v))}
        if (removed := [key for key in before if key not in after]) or values:
            yield WorldEdit(path, values, removed)
        for key in (key for key in inner if before[key] != after[key]):
            yield from edits_between(before[key], after[key], (*path, key))
        return
    start, old_end, new_end = changed_span(before, after)
    shared_end = min(old_end, new_end)
    # Items are compared in place, so that one edited row and one new row do not store all the rows between them.
    while start < shared_end and (old_end == new_end or _is_same_record(before[start], after[start])):
        if _are_like_containers(before[start], after[start]):
            yield from (
                edits_between(before[start], after[start], (*path, start)) if before[start] != after[start] else ()
            )
        elif _differ(before[start], after[start]):
            yield WorldEdit(path, span=(start, start + 1), items=[after[start]])
        start += 1
    if old_end != new_end:
        yield WorldEdit(path, span=(start, old_end), items=after[start:new_end])


def changed_span(before: list[Any], after: list[Any]) -> tuple[int, int, int]:
    """Return where two lists start to differ, and where that difference ends in each of them."""
    start, old_end, new_end = 0, len(before), len(after)
    while start < min(old_end, new_end) and not _differ(before[start], after[start]):
        start += 1
    while start < min(old_end, new_end) and not _differ(before[old_end - 1], after[new_end - 1]):
        old_end, new_end = old_end - 1, new_end - 1
    return start, old_end, new_end


def with_edits(state: dict[str, Any], edits: Sequence[WorldEdit]) -> dict[str, Any]:
    """Return the state with the edits applied. `state` is not changed, and the result shares its unedited parts."""
    for edit in edits:
        state = _applied(state, edit, 0)
    return state


def _applied(container: Any, edit: WorldEdit, depth: int) -> Any:
    if depth < len(edit.path):
        step, copied = edit.path[depth], container.copy()
        copied[step] = _applied(container[step], edit, depth + 1)
        return copied
    if edit.span is not None:
        return [*container[: edit.span[0]], *edit.items, *container[edit.span[1] :]]
    removed = set(edit.removed)
    return {key: value for key, value in container.items() if key not in removed} | edit.values


def _are_like_containers(one: Any, other: Any) -> bool:
    return isinstance(one, dict | list) and type(one) is type(other)


def _is_same_record(one: Any, other: Any) -> bool:
    """Return whether two items of a list are equal, or are mappings with the same first field, such as an id."""
    are_records = isinstance(one, dict) and isinstance(other, dict) and bool(one) and bool(other)
    return one == other or (are_records and next(iter(one.items())) == next(iter(other.items())))


def _differ(one: Any, other: Any) -> bool:
    return one != other or isinstance(one, bool) != isinstance(other, bool)
