"""An answer that remembers how it came about."""

from typing import Self

from adk_edd.core.trace import ToolCall, Trace


class Answer(str):
    """The agent's final response. It is a `str`, and carries its trace for the `assert_*` functions."""

    trace: Trace

    def __new__(cls, trace: Trace) -> Self:
        answer = super().__new__(cls, trace.answer)
        answer.trace = trace
        return answer

    def __getnewargs__(self) -> tuple[Trace]:  # type: ignore[override]
        return (self.trace,)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return self.trace.tool_calls
