"""A hard limit on model calls, which covers the agent, the judge and the simulated user alike."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from adk_edd.support.errors import CannotJudge


class CallLimitReached(CannotJudge):
    """A model call was not made, because it would have exceeded the limit."""


@dataclass(slots=True, eq=False)
class CallLimit:
    """Counts the model calls that are made inside `enforced`, and refuses any beyond `most`.

    Each request to a model counts, including one that fails and each retry of it. Embeddings do not count.
    """

    most: int | None = None
    made: int = 0
    refused: int = 0  # If this is above zero, some work was cut short.
    on_call: Callable[[int], None] | None = None  # This is given the new count before each call is made.

    @property
    def is_spent(self) -> bool:
        """Whether no further call is allowed."""
        return self.most is not None and self.made >= self.most

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Apply the limit to this block and the tasks that it starts. Enclosing limits still apply."""
        with _applying(_LIMITS.get() | {self}):
            yield


_LIMITS: ContextVar[frozenset[CallLimit]] = ContextVar("adk_edd_call_limits", default=frozenset())
_lock = threading.Lock()  # Some of ADK's evaluators call their model from another thread.


def count_model_call() -> None:
    """Count a call that is about to be made, or raise CallLimitReached if it must not be."""
    with _lock:
        limits = _LIMITS.get()
        if spent := next((limit for limit in limits if limit.is_spent), None):
            spent.refused += 1
            raise CallLimitReached(f"the limit on model calls was reached (--max-calls {spent.most})")
        for limit in limits:
            limit.made += 1
            if limit.on_call:
                limit.on_call(limit.made)


@contextmanager
def not_counted() -> Iterator[None]:
    """Exempt this block from every limit. It is for calls to a fake model of our own."""
    with _applying(frozenset()):
        yield


@contextmanager
def _applying(limits: frozenset[CallLimit]) -> Iterator[None]:
    token = _LIMITS.set(limits)
    try:
        yield
    finally:
        _LIMITS.reset(token)
