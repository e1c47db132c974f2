"""Write the reference pages that come from the code, and the JSON Schema of a suite.

Run `make docs` after changing a command, a suite key or a check. A test fails while these files are out of date.
"""

import inspect
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from adk_edd.checks.base import Check
from adk_edd.checks.registry import CHECKS
from adk_edd.cli import COMMANDS, main
from adk_edd.suite.schema import suite_schema

Schema = dict[str, Any]

DOCS = Path(__file__).resolve().parent
NOTICE = "<!-- docs/generate_reference.py writes this page from the code. Change the code, and run `make docs`. -->"
TYPE_NAMES = {
    "string": "text",
    "number": "number",
    "integer": "whole number",
    "boolean": "true or false",
    "object": "mapping",
}
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
# These models have a section on the page of suite keys, in this order and under these headings.
SECTIONS = {
    "WrittenSuite": "Suite",
    "WrittenCase": "Case",
    "WrittenTurn": "Turn",
    "MockRule": "Mock",
    "Matcher": "Matcher",
    "SimulatedUser": "Simulated user",
    "RubricEntry": "Rubric criterion",
    "WrittenFile": "File",
    "EarlierMessage": "Earlier message",
    "WrittenLimit": "Limit",
    "Expectations": "Expectations",
    "WrittenOrigin": "Origin of a generated case",
}
DESCRIBED_ELSEWHERE = {
    "WrittenCheck": "[check](check-options.md)",
    "Metrics": "[ADK's criteria](checks.md#adks-criteria)",
}


def generated_files() -> dict[Path, str]:
    """Return the text that each generated file should have."""
    schema = suite_schema()
    return {
        DOCS / "reference/commands.md": commands_page(),
        DOCS / "reference/suite-keys.md": suite_keys_page(schema["definitions"]),
        DOCS / "reference/check-options.md": checks_page(schema["definitions"]),
        DOCS / "suite.schema.json": json.dumps(schema, indent=1) + "\n",
    }


def commands_page() -> str:
    """Describe every command and its options, as `--help` does."""
    parts = [
        "This page lists every command of `adk-edd` with its options. [Running evals](running.md) explains the exit"
        " codes, and how to set [defaults](running.md#defaults) in `pyproject.toml`.",
        table(("command", "what it does"), ((f"[`{name}`](#{name})", about) for name, (_, about) in COMMANDS.items())),
    ]
    root = click.Context(main, info_name="adk-edd")
    for name in COMMANDS:
        command = main.get_command(root, name)
        assert command is not None
        context = click.Context(command, root, info_name=name)
        usage = " ".join(command.collect_usage_pieces(context))
        parts += [f"## {name}", f"```\nadk-edd {name} {usage}\n```", paragraphs(command.help or "")]
        options = (parameter for parameter in command.params if isinstance(parameter, click.Option))
        records = [record for option in options if (record := option.get_help_record(context))]
        if records:
            parts.append(table(("option", "description"), ((f"`{flags}`", about) for flags, about in records)))
    return page("Commands and options", parts)


def suite_keys_page(definitions: Schema) -> str:
    """Describe every key of a suite, and of the mappings inside it."""
    parts = [
        "This page lists every key that a suite may have. [Suites](suites.md) explains the file formats and how the"
        " keys work together, and [check options](check-options.md) lists what may go under `checks`."
    ]
    for model, heading in SECTIONS.items():
        schema = long_form(definitions[model])
        parts += [f"## {heading}", paragraphs(schema.get("description", "")), fields_table("key", schema)]
    return page("Suite keys", parts)


def checks_page(definitions: Schema) -> str:
    """Describe every built-in check and its options."""
    parts = [
        "This page lists every built-in check with its options. `value` is the short form of a check, so"
        " `contains: Dune` means `contains: {value: Dune}`. [Checks](checks.md), [semantic checks](semantic-checks.md),"
        " [conduct checks](conduct.md), [outcomes](outcomes.md) and [the judge](judge.md) explain how they decide.",
        ", ".join(f"[`{name}`](#{name})" for name in sorted(CHECKS)),
    ]
    for name, check in sorted(CHECKS.items()):
        schema = long_form(definitions[check.__name__])
        parts += [f"## {name}", paragraphs(schema.get("description", "")), when_it_runs(check)]
        parts.append(fields_table("option", schema) if schema["properties"] else "It has no options.")
    return page("Check options", parts)


def when_it_runs(check: type[Check]) -> str:
    """Say at which stages and tiers a check can be used."""
    stage = "It runs at every stage." if check.stage == "commit" else f"It runs from `--stage {check.stage}`."
    needs_a_whole_turn = check.reads_answer or check.reads_results
    return stage + (" A tier 1 case cannot use it." if needs_a_whole_turn else "")


def long_form(schema: Schema) -> Schema:
    """Return the mapping form of a model that may also be written in a short form."""
    if "properties" in schema:
        return schema
    if "anyOf" not in schema:  # The `json` check has no options, because all that is written under it is data.
        return schema | {"properties": {}}
    return schema | next(long_form(form) for form in schema["anyOf"] if form.keys() & {"properties", "anyOf"})


def fields_table(heading: str, schema: Schema) -> str:
    """Return a table with the name, type, default and description of each field of a model."""

    def default(name: str, field: Schema) -> str:
        if "default" in field and schema.get("title") != "Matcher":  # A matcher's keys are alternatives.
            value = field["default"]
            return f"`{value if isinstance(value, str) else json.dumps(value)}`"
        return "required" if name in schema.get("required", ()) else ""

    rows = (
        (f"`{name}`", type_of(field), default(name, field), field.get("description", ""))
        for name, field in sorted(schema["properties"].items(), key=lambda item: (item[0] != "value", item[0]))
    )
    return table((heading, "type", "default", "description"), rows)


def type_of(schema: Schema) -> str:
    """Put the type that a JSON Schema describes into words."""
    if "$ref" in schema:
        model = schema["$ref"].rpartition("/")[2]
        if model in DESCRIBED_ELSEWHERE:
            return DESCRIBED_ELSEWHERE[model]
        name = SECTIONS[model].lower()  # A KeyError here means that a new model needs a section.
        return f"[{name}](suite-keys.md#{name.replace(' ', '-')})"
    if "enum" in schema or "const" in schema:
        values = schema["enum"] if "enum" in schema else [schema["const"]]
        return " or ".join(f"`{value if isinstance(value, str) else json.dumps(value)}`" for value in values)
    if "anyOf" in schema:
        return type_of_union([form for form in schema["anyOf"] if form.get("type") != "null"])
    if schema.get("type") == "array":
        return f"list of {type_of(schema.get('items', {}))}"
    limits = " and ".join(f"{sign} {schema[bound]:g}" for bound, sign in BOUNDS.items() if bound in schema)
    return f"{TYPE_NAMES.get(schema.get('type', ''), 'anything')} {limits}".strip()


def type_of_union(forms: list[Schema]) -> str:
    """Put a choice between types into words."""
    if [form.get("type") for form in forms] == ["string", "number", "boolean"]:
        return "text"  # A number or a boolean in such a place is read as the text that was typed.
    if len(forms) == 2 and forms[1].get("items") == forms[0]:
        return f"{type_of(forms[0])}, or a list of them"
    return " or ".join(dict.fromkeys(map(type_of, forms)))


def paragraphs(docstring: str) -> str:
    """Return a docstring as Markdown, without the marks that only click reads."""
    return inspect.cleandoc(docstring).partition("\f")[0].replace("\b\n", "")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|" + "---|" * len(headings), *map(line, rows)])


def page(title: str, parts: Iterable[str]) -> str:
    """Join the parts of a generated page."""
    return "\n\n".join([f"# {title}", NOTICE, *filter(None, parts)]) + "\n"


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
