"""Policy limits: the values just inside, on and just outside each edge."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from adk_edd.core.node import Plain
from adk_edd.generate.context import CaseData, Context
from adk_edd.generate.stated_limits import suggest_limits
from adk_edd.suite.native import slug


def limit_cases(context: Context) -> Iterator[CaseData]:
    for limit in context.limits:
        step = Decimal(str(limit.step))
        low, high = (None if edge is None else Decimal(str(edge)) for edge in (limit.min, limit.max))
        for value in sorted(
            {edge + offset * step for edge in (low, high) if edge is not None for offset in (-1, 0, 1)}
        ):
            inside = (low is None or value >= low) and (high is None or value <= high)
            n = _written(value, step)
            side = "on" if value in (low, high) else "just inside" if inside else "just outside"
            expectations = _filled(limit.within if inside else limit.beyond, n)
            yield context.case(
                "limit",
                f"{slug(limit.name)}__{n.replace('-', 'minus_').replace('.', '_')}",
                f"{n} is {side} the limit {limit.name}.",
                [{"input": limit.input.replace("{n}", n), **expectations}],
                origin={"from": limit.name, "inherits": True},
            )
    suggest_limits(context)


def _written(value: Decimal, step: Decimal) -> str:
    """Whole numbers bare, and others with as many places as the step has: 50, 50.01, 49.90."""
    places = max(-int(number.normalize().as_tuple().exponent) for number in (value, step))
    return f"{value:.0f}" if value == value.to_integral() else f"{value:.{places}f}"


def _filled(value: Any, n: str) -> Any:
    if value in ("{n}", {"n": ""}):  # unquoted, YAML reads {n} as a mapping
        return Plain(n)
    if isinstance(value, dict):
        return {key: _filled(item, n) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, n) for item in value]
    return value.replace("{n}", n) if isinstance(value, str) and "{n}" in value else value
