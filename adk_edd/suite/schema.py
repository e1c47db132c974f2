"""The JSON Schema of a suite, for editors. `check` is the stricter judge, and more lenient about spelling."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from adk_edd.checks.registry import CHECKS, offered, plugin
from adk_edd.model.suite import WrittenCheck, WrittenSuite

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


class _ForEditors(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> Any:
        # pydantic leaves a bound under its own name where it follows a validator.
        return {_BOUNDS.get(key, key): value for key, value in super().generate_inner(schema).items()}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        if schema.get("default") not in (None, "", [], {}):
            return super().default_schema(schema)
        inner = schema["schema"]  # such a default only stands for a key that is left out
        return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)


def suite_schema() -> dict[str, Any]:
    checks = CHECKS | {name: plugin(name) for name in sorted(offered())}
    models: list[type[BaseModel]] = [WrittenSuite, *checks.values()]
    references, found = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/definitions/{model}",
        schema_generator=_ForEditors,
    )
    any_check = {
        "type": "object",
        "properties": {name: references[check, "validation"] for name, check in checks.items()},
        "additionalProperties": False,
        "minProperties": 1,
        "maxProperties": 1,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "adk-edd suite",
        "allOf": [references[WrittenSuite, "validation"]],
        "definitions": found["$defs"] | {WrittenCheck.__name__: any_check},
    }
