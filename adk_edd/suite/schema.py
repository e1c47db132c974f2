"""Builds the JSON Schema of a suite file, which editors use for completion and warnings.

`adk-edd check` validates more than the schema does, and also accepts more spellings of a key.
"""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from adk_edd.checks.registry import CHECKS, installed_checks, load_plugin_check
from adk_edd.model.suite import WrittenCheck, WrittenSuite

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


class _ForEditors(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> Any:
        # After a validator, pydantic emits a bound as `ge` or `le` rather than under JSON Schema's name.
        return {_BOUNDS.get(key, key): value for key, value in super().generate_inner(schema).items()}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        if schema.get("default") not in (None, "", [], {}):
            return super().default_schema(schema)
        inner = schema["schema"]  # An empty default only means that the key is optional.
        return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)


def suite_schema() -> dict[str, Any]:
    """Return the JSON Schema of a suite, including the checks from installed plugins."""
    checks = CHECKS | {name: load_plugin_check(name) for name in sorted(installed_checks())}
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
