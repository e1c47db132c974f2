"""Finding the private names of Google's libraries that our source uses."""

import ast
import re
from collections import defaultdict

from tests.support.project import REPO

_PRIVATE = re.compile(r"_[A-Za-z]\w*(?<!_)")
_REFERENCE = re.compile(r"[\w.]+(:[\w.]+)?")


def private_names_used():
    """Return each private name that is used in adk/ or targets/ and not defined in its own file, with its files.

    Only those two folders may import Google's libraries. A name counts as an attribute, in an import, as a method
    that overrides one of theirs, or in a string such as "tools._node_tool:NodeTool".
    """
    used = defaultdict(set)
    for path in sorted((REPO / "adk_edd").rglob("*.py")):
        tree, file = ast.parse(path.read_text(encoding="utf-8")), path.relative_to(REPO / "adk_edd")
        if file.parts[0] in ("adk", "targets"):
            for name in set(filter(_PRIVATE.fullmatch, _used(tree))).difference(_defined(tree)):
                used[name].add(file.as_posix())
    return {name: sorted(files) for name, files in used.items()}


def _overrides(tree):
    """Yield the methods of our subclasses of ADK's classes that nothing in their own file calls."""
    called = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    for kind in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef) and node.bases):
        methods = (node for node in kind.body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        yield from (node for node in methods if node.name not in called and not node.decorator_list)


def _defined(tree):
    overrides = set(_overrides(tree))
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node not in overrides:
                yield node.name
            case ast.Attribute(value=ast.Name("self"), ctx=ast.Store()):
                yield node.attr
            case ast.Name(ctx=ast.Store()):
                yield node.id


def _used(tree):
    yield from (node.name for node in _overrides(tree))
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    suffixes = {argument for call in calls if getattr(call.func, "attr", "") == "endswith" for argument in call.args}
    suffixes |= {part for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for part in node.values[1:]}
    for node in (node for node in ast.walk(tree) if node not in suffixes):
        match node:
            case ast.Attribute():
                yield node.attr
            case ast.ImportFrom(module=str(module)) if module.startswith("google"):
                yield from (*module.split("."), *(alias.name for alias in node.names))
            case ast.Constant(str(text)) if _REFERENCE.fullmatch(text):
                yield from re.split("[.:]", text)
