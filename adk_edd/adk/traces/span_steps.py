"""Flattens a tree of OpenTelemetry spans into an ordered list of an agent's steps, such as model and tool calls.

ADK's releases and telemetry schemas nest their spans differently, and this module hides that.

A span's `role` is what it represents: a turn, agent, workflow, node, model call, tool call, or a compaction of the
history. Its `subject` is the name of that agent, node or tool.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from google.adk.events import Event

from adk_edd.adk.events import parts_of
from adk_edd.adk.traces.span import Span

_RUNNERS = ("agent", "node", "workflow", "turn")


@dataclass(slots=True, eq=False)
class Step:
    """One span, with the agent and the parallel branch that it ran in, and its relation to the steps around it."""

    span: Span
    agent: str
    branch: str
    reply: Event | None = None  # This is a model call's reply, if it is known.
    tools: list["Step"] = field(default_factory=list)  # These are the tool calls that a model call asked for.
    inside: list["Step"] = field(default_factory=list)  # These steps ran inside a tool call.
    is_asked: bool = False  # For a tool call, this says that the span of the model call that asked for it is present.
    is_repeat: bool = False  # For a model call, this says that it follows another with no tool call between them.
    is_last: bool = False  # This is true for the last thing that its agent did.


def steps_in(span: Span, agent: str = "", branch: str = "") -> list[Step]:
    """Return the steps of a turn or tool span by start time. Steps inside a nested tool are in its `inside`."""
    return sorted(_walk(span, agent, branch), key=lambda step: step.span.began)


def every_step(steps: list[Step]) -> Iterator[Step]:
    """Yield the steps, and all the steps inside their tool calls."""
    for step in steps:
        yield step
        yield from every_step(step.inside)


def _walk(span: Span, agent: str, branch: str) -> Iterator[Step]:
    children, asker, before = _children(span), None, None
    runners = [child for child in children if child.role in _RUNNERS]
    for child in children:
        step = Step(child, agent, branch, is_last=child is children[-1])
        if child.role == "model":
            step.reply, step.is_repeat, asker = child.reply(), before == "model", step
        elif child.role == "tool":
            step.inside, step.is_asked = steps_in(child, agent, branch), asker is not None
            (asker.tools if asker else []).append(step)
        elif child.role in _RUNNERS:
            if any(other is not child and other.began < child.ended and child.began < other.ended for other in runners):
                step.branch = f"{branch}.{child.subject}".lstrip(".")
            step.agent = agent if child.role == "node" else child.subject
        before = child.role
        if child.role != "compaction":
            yield step
        if child.role in _RUNNERS:
            yield from _walk(child, step.agent, step.branch)


def _children(span: Span) -> list[Span]:
    """Return a span's children, with each model call merged into one span and agents moved under their calling tool."""
    found = []
    for child in span.children:
        if child.role == "model":
            inner = _children(child)
            layers = [nested.attributes for nested in inner if nested.role == "model"]
            # A failure in a nested tool or agent is not the model's.
            is_model_failure = not any(nested.failure for nested in inner if nested.role != "model")
            attributes = {key: value for layer in layers for key, value in layer.items()} | child.attributes
            found.append(
                replace(child, attributes=attributes, children=[], failure=child.failure if is_model_failure else None)
            )
            found += [nested for nested in inner if nested.role != "model"]
        else:
            found.append(child)
    found.sort(key=lambda child: child.began)
    for child in [child for child in found if child.role in _RUNNERS]:
        around = [t for t in found if t.role == "tool" and t.began <= child.began and child.ended <= t.ended]
        if around:
            found.remove(child)
            tool = next((tool for tool in around if tool.subject == child.subject), around[-1])
            found[found.index(tool)] = replace(tool, children=[*tool.children, child])
    return found


def texts_of(step: Step) -> list[str]:
    """Return the texts of a model step's reply, without its thoughts."""
    return [part.text for part in parts_of(step.reply.content) if part.text and not part.thought] if step.reply else []
