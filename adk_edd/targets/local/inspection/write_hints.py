"""Guesses from a tool's code and metadata whether it has side effects.

The guesses are only hints for a person. No test passes or fails because of them.
"""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any, cast

from google.adk.tools.base_tool import BaseTool

from adk_edd.adk import kinds


def side_effect_hints(tool: BaseTool) -> dict[str, Any]:
    """Return the ToolProfile fields that hint at side effects, such as `read_only` and `sets_state`."""
    signs: dict[str, Any] = {"asks_first": bool(getattr(tool, "_require_confirmation", False))}
    if kinds.is_adk_instance(tool, "RestApiTool"):
        method = vars(tool)["endpoint"].method.upper()
        return signs | {"read_only": method in ("GET", "HEAD"), "idempotent": method in ("PUT", "DELETE")}
    if kinds.is_adk_instance(tool, "McpTool") and (annotations := cast(Any, tool).raw_mcp_tool.annotations):
        hints = annotations.model_dump(by_alias=True)
        read_only = (
            False if hints.get("destructiveHint") and not hints.get("readOnlyHint") else hints.get("readOnlyHint")
        )
        return signs | {"read_only": read_only, "idempotent": bool(hints.get("idempotentHint"))}
    nodes = list(_code_of(tool))
    signs["asks_first"] |= any(isinstance(n, ast.Attribute) and n.attr == "request_confirmation" for n in nodes)
    return signs | {"sets_state": any(map(_sets_state, nodes)), "caps": dict(_caps(nodes))}


def _code_of(tool: BaseTool) -> Iterator[ast.AST]:
    try:
        yield from ast.walk(ast.parse(textwrap.dedent(inspect.getsource(vars(tool)["func"]))))
    except (KeyError, OSError, TypeError, SyntaxError):
        return


def _sets_state(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=ast.Attribute(attr="state"), ctx=ast.Store()):
            return True
    return False


def _caps(nodes: list[ast.AST]) -> Iterator[tuple[str, float]]:
    """Yield the name and limit of each `if name > number` test, which suggests a maximum for an argument."""
    for node in nodes:
        match node:
            case ast.If(test=ast.Compare(ast.Name(name), [ast.Gt()], [ast.Constant(int() | float() as maximum)])) if (
                maximum
            ):
                yield name, maximum
