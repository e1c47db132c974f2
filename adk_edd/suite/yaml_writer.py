"""YAML that people can read, and that both our reader and any other read back as the same data."""

import io
import re
from typing import Any

import yaml

from adk_edd.core.node import Plain

_INLINE_WIDTH = 90


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _width(value: Any, room: int) -> int:
    """Roughly how wide `value` is on one line. Counting stops once there is no room."""
    if not isinstance(value, dict | list):
        return room + 1 if "\n" in (text := str(value)) else len(text)
    width = 2
    for item in (*value, *value.values()) if isinstance(value, dict) else value:
        if (width := width + 2 + _width(item, room - width)) > room:
            break
    return width


def _mapping(dumper: Any, value: dict[str, Any]) -> Any:
    inline = not value.keys() & {"id", "cases"} and _width(value, _INLINE_WIDTH) <= _INLINE_WIDTH
    return dumper.represent_mapping("tag:yaml.org,2002:map", value.items(), flow_style=inline)


def _sequence(dumper: Any, value: list[Any]) -> Any:
    inline = _width(value, _INLINE_WIDTH) <= _INLINE_WIDTH and not any(isinstance(v, dict) and "id" in v for v in value)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", value, flow_style=inline)


def _text(dumper: Any, value: str) -> Any:
    style = '"' if re.search("[\r\x85\u2028\u2029]", value) else "|" if "\n" in value else None
    if style is None and len(value) < 500 and (value == "<<" or Plain(value).typed() != value):
        style = "'"  # such as 1e3, which PyYAML would leave bare
    return dumper.represent_scalar("tag:yaml.org,2002:str", value, style=style)


def _as_typed(dumper: Any, value: Plain) -> Any:
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, str(value), (True, False)), str(value))


_Dumper.add_representer(dict, _mapping)
_Dumper.add_representer(list, _sequence)
_Dumper.add_representer(tuple, lambda dumper, value: _sequence(dumper, list(value)))
_Dumper.add_representer(str, _text)
_Dumper.add_representer(Plain, _as_typed)


def dump_yaml(data: Any) -> str:
    dumper = _Dumper(stream := io.StringIO(), allow_unicode=True, width=10**6, sort_keys=False)
    dumper.open()
    node = dumper.represent_data(data)
    node.flow_style = False  # the top level always reads best as a block
    dumper.serialize(node)
    dumper.close()
    return stream.getvalue().removesuffix("...\n") if stream.getvalue().endswith("\n...\n") else stream.getvalue()
