"""From a tree of spans to what happened in it, in order. ADK's releases and schemas nest their spans differently."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from google.adk.events import Event

from adk_edd.adk.events import parts_of
from adk_edd.adk.traces.span import Span

_RUNNERS = ("agent", "node", "workflow", "turn")


@dataclass(slots=True, eq=False)
class Step:
    span: Span
    agent: str
    branch: str
    reply: Event | None = None  # of a model call, if it is known
    tools: list["Step"] = field(default_factory=list)  # that a model call asked for
    inside: list["Step"] = field(default_factory=list)  # a tool
    is_asked: bool = False  # of a tool: the span of the model call that asked for it is there
    is_repeat: bool = False  # of a model call: it follows another, with no tool between them
    is_last: bool = False  # of all that its agent did


def steps_in(span: Span, agent: str = "", branch: str = "") -> list[Step]:
    """Of a turn or a tool. What happens inside a further tool is in that one's step."""
    return sorted(_walk(span, agent, branch), key=lambda step: step.span.began)


def every_step(steps: list[Step]) -> Iterator[Step]:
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
    """Each model call as one span with no children, and what a tool started as that tool's."""
    found = []
    for child in span.children:
        if child.role == "model":
            inner = _children(child)
            layers = [own.attributes for own in inner if own.role == "model"]
            # A failure below it is not the model's.
            is_own = not any(own.failure for own in inner if own.role != "model")
            attributes = {key: value for layer in layers for key, value in layer.items()} | child.attributes
            found.append(replace(child, attributes=attributes, children=[], failure=child.failure if is_own else None))
            found += [own for own in inner if own.role != "model"]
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
    return [part.text for part in parts_of(step.reply.content) if part.text and not part.thought] if step.reply else []
