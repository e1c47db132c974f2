"""`adk-edd schema`."""

import json

import click


@click.command("schema")
def schema_command() -> None:
    """Print the JSON Schema of a suite, for editors."""
    from adk_edd.suite.schema import suite_schema

    click.echo(json.dumps(suite_schema(), indent=1))
