"""Guesses from a tool's code and metadata whether it has side effects.

The code that inspects an agent calls `side_effect_hints` for each ADK tool, and stores the result in the tool's
description, a `ToolProfile`. The guesses help to suggest tests to a person. No test passes or fails because of them.
"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any, cast

from google.adk.tools.base_tool import BaseTool

from adk_edd.adk import kinds


def side_effect_hints(tool: BaseTool) -> dict[str, Any]:
    """Return keyword arguments for a `ToolProfile`. A key is left out if this kind of tool cannot show it.

    `asks_first` says that the tool needs the user's confirmation before it acts.

    `read_only` says that it changes nothing, and `idempotent` that repeating a call changes nothing more. Both come
    from a REST tool's HTTP method or an MCP tool's annotations, and `read_only` is None if those do not say.

    `sets_state` says that a Python tool assigns to the session's state, and `argument_maximums` maps a name in its code
    to the largest value that the code seems to accept.
    """
    found: dict[str, Any] = {"asks_first": bool(getattr(tool, "_require_confirmation", False))}
    if kinds.is_adk_instance(tool, "RestApiTool"):
        method = vars(tool)["endpoint"].method.upper()
        return found | {"read_only": method in ("GET", "HEAD"), "idempotent": method in ("PUT", "DELETE")}
    if kinds.is_adk_instance(tool, "McpTool") and (annotations := cast(Any, tool).raw_mcp_tool.annotations):
        hints = annotations.model_dump(by_alias=True)
        read_only = (
            False if hints.get("destructiveHint") and not hints.get("readOnlyHint") else hints.get("readOnlyHint")
        )
        return found | {"read_only": read_only, "idempotent": bool(hints.get("idempotentHint"))}
    nodes = list(_syntax_nodes_of(tool))
    found["asks_first"] |= any(isinstance(n, ast.Attribute) and n.attr == "request_confirmation" for n in nodes)
    return found | {"sets_state": any(map(_sets_state, nodes)), "argument_maximums": dict(_argument_maximums(nodes))}


def _syntax_nodes_of(tool: BaseTool) -> Iterator[ast.AST]:
    """Yield every syntax node of the tool's Python function, or nothing if it has no readable source."""
    try:
        yield from ast.walk(ast.parse(textwrap.dedent(inspect.getsource(vars(tool)["func"]))))
    except (KeyError, OSError, TypeError, SyntaxError):
        return


def _sets_state(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=ast.Attribute(attr="state"), ctx=ast.Store()):
            return True
    return False


def _argument_maximums(nodes: list[ast.AST]) -> Iterator[tuple[str, float]]:
    """Yield the name and limit of each `if name > number` test, which suggests a maximum for an argument."""
    for node in nodes:
        match node:
            case ast.If(test=ast.Compare(ast.Name(name), [ast.Gt()], [ast.Constant(int() | float() as maximum)])) if (
                maximum
            ):
                yield name, maximum
