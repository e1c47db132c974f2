"""Comparing an expected value with the schema of the real one, to find a value that could never match.

The expected values come from a test suite, and are validated before the agent runs. A matcher is a loose expected
value, such as `{contains: refund}`. A ban is a check that forbids something, such as `not_called`.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from adk_edd.model.matching import BOUNDS, MATCHER_NAMES, matcher_name
from adk_edd.runner.names.real import Schema
from adk_edd.support.errors import InputError, suggest
from adk_edd.support.spelling import likely_meant

# This says where a matcher is understood: nowhere, as the whole value, or at any depth.
Matchers = Literal["none", "top", "deep"]

_IN_WORDS = {
    "string": "text",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
}
_ON_TEXT = {"string", "number"}
_TYPES_OF_MATCHERS = {"numeric": {"number"}, "contains": _ON_TEXT, "casefold": _ON_TEXT, "regex": _ON_TEXT}
_TYPES_OF_MATCHERS |= dict.fromkeys(BOUNDS, _ON_TEXT) | {"any_order": {"array"}}


@dataclass(frozen=True, slots=True)
class ValueValidator:
    """Raises InputError for an expected value that does not fit the schema in `root`."""

    root: Schema
    # The suite says that these names are meant as written, though they look misspelled.
    intended_names: Collection[str]
    is_a_ban: bool = False  # A ban that never matches goes unnoticed, so any wrong type is refused there.
    any_value: bool = False  # A recorded or a generated value may break the schema on purpose.

    def validate_fields(self, owner: str, fields: dict[str, Any], schema: Schema, matchers: Matchers) -> None:
        """Validate a mapping's keys and values. `owner` names the mapping in messages."""
        properties = self._properties(schema)
        for key, wanted in fields.items():
            if key in properties:
                self._validate(f"the {key} of {owner}", wanted, properties[key], matchers)
            elif key not in self.intended_names and (
                meant := likely_meant(str(key), properties.keys() - fields.keys())
            ):
                raise InputError(f"{owner} has no '{key}'. Did you mean '{meant}'? {if_intended(key)}")

    def _validate(self, what: str, wanted: Any, schema: Schema, matchers: Matchers) -> None:
        types, inner = self._types(schema), "deep" if matchers == "deep" else "none"
        if (matcher := matcher_name(wanted)) and matchers != "none":
            self._validate_matcher(what, matcher, wanted[matcher], schema)
        elif isinstance(wanted, dict):
            self._validate_mapping(what, wanted, types, matchers)
            self.validate_fields(what, wanted, schema, inner)  # type: ignore[arg-type]
        elif isinstance(wanted, list):
            if self.is_a_ban and not self.any_value and types and "array" not in types:
                raise InputError(f"{what} is {_described(types)}, and never a list. For a choice, write {{one_of: …}}.")
            for item in wanted:
                self._validate(f"an item in {what}", item, self._items(schema), inner)  # type: ignore[arg-type]
        elif wanted is not None and types:
            self._validate_scalar(what, wanted, schema)

    def _validate_matcher(self, what: str, matcher: str, argument: Any, schema: Schema) -> None:
        if matcher == "exact":  # The user has said that this is the very value.
            return
        if matcher == "one_of":
            options = argument if isinstance(argument, list) else [argument]
            one_fits = any(_type_of(option) in self._types(schema) for option in options)
            for option in options:  # One choice that can match is enough for a ban to be able to fail.
                replace(self, is_a_ban=self.is_a_ban and not one_fits)._validate(what, option, schema, "none")
        elif matcher == "subset" or (matcher == "any_order" and "array" in self._types(schema)):
            self._validate(what, argument, schema, "deep")
        elif (types := self._types(schema)) and types.isdisjoint(_TYPES_OF_MATCHERS.get(matcher, types)):
            raise InputError(f"{what} is {_described(types)}, so the matcher `{matcher}` could never match it")

    def _validate_mapping(self, what: str, wanted: dict[str, Any], types: set[str], matchers: Matchers) -> None:
        if "object" in types:
            return
        if not types:  # It may be data, unless it is nearly a matcher.
            keys = [key for key in wanted if len(wanted) == 1 and key not in self.intended_names and matchers != "none"]
            if keys and (meant := likely_meant(str(keys[0]), MATCHER_NAMES, or_shortened=False)):
                raise InputError(f"unknown matcher '{keys[0]}' on {what}. Did you mean '{meant}'?")
            return
        if matcher_name(wanted):
            raise InputError(f"{what} has a matcher inside another value. Wrap the outer value in {{subset: …}}.")
        if unknown := [key for key in wanted if key not in MATCHER_NAMES]:
            hint = suggest(str(unknown[0]), MATCHER_NAMES)
            raise InputError(f"unknown matcher '{unknown[0]}' on {what}, which is {_described(types)}. {hint}")
        raise InputError(f"{what} is {_described(types)}, so it takes a value or exactly one matcher")

    def _validate_scalar(self, what: str, wanted: Any, schema: Schema) -> None:
        types, written = self._types(schema), json.dumps(wanted, ensure_ascii=False, default=str)
        kind = _type_of(wanted)
        if types == {"string"} and kind != "string":
            raise InputError(f'{what} is text, and {written} is not: write "{written}"')
        if self.any_value:
            return
        if self.is_a_ban and kind not in types:
            raise InputError(f"{what} is {_described(types)}, so {written} could never match it")
        choices = [
            choice
            for part in self._alternatives(schema)
            for choice in part.get("enum") or ()
            if isinstance(choice, str)
        ]
        if kind != "string" or wanted in self.intended_names or wanted in choices:
            return
        # The choices are few and known, so one with a word more is a mistake too.
        if meant := likely_meant(wanted, choices) or next((c for c in choices if likely_meant(c, [wanted])), None):
            raise InputError(f"{what} cannot be '{wanted}'. Did you mean '{meant}'? {if_intended(wanted)}")

    def _alternatives(self, schema: Any, depth: int = 0) -> Iterator[Schema]:
        """Yield each branch of a union, with references followed. An empty schema stands for anything."""
        if not isinstance(schema, dict) or depth > 10:
            yield {}
        elif reference := schema.get("$ref"):
            yield from self._alternatives(self.root.get("$defs", {}).get(reference.rpartition("/")[2]), depth + 1)
        elif branches := schema.get("anyOf") or schema.get("oneOf"):
            yield from (part for branch in branches for part in self._alternatives(branch, depth + 1))
        else:
            yield schema

    def _types(self, schema: Schema) -> set[str]:
        """Return the JSON types that a value may have, apart from null. It is empty if any type will do."""
        found: set[str] = set()
        for part in self._alternatives(schema):
            if not (kinds := part.get("type")):
                return set()
            found.update(str(kind).lower() for kind in (kinds if isinstance(kinds, list) else [kinds]))
        return {"number" if kind == "integer" else kind for kind in found - {"null"}}

    def _properties(self, schema: Schema) -> dict[str, Schema]:
        found: dict[str, list[Schema]] = {}
        for part in self._alternatives(schema):
            for key, inner in (part.get("properties") or {}).items():
                found.setdefault(key, []).append(inner)
        return {key: {"anyOf": schemas} for key, schemas in found.items()}

    def _items(self, schema: Schema) -> Schema:
        return {"anyOf": [part["items"] for part in self._alternatives(schema) if "items" in part]}


def if_intended(name: str) -> str:
    """Return the sentence that tells how to keep a name which only looks misspelled."""
    return f"If it is meant as written, add `intended_names: [{name}]` to the suite."


def _type_of(scalar: Any) -> str:
    return "boolean" if isinstance(scalar, bool) else "number" if isinstance(scalar, int | float) else "string"


def _described(types: set[str]) -> str:
    return " or ".join(sorted(_IN_WORDS.get(kind, kind) for kind in types))
