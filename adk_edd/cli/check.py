"""`adk-edd check`."""

import json
from dataclasses import asdict
from typing import Any

import click

from adk_edd.cli import options as shared


@click.command("check")
@click.argument("suites", nargs=-1, required=True)
@click.option("--agent", "agent_dir", type=shared.FOLDER, help="Also check mocks and tools against this agent.")
@shared.request_options("config_file_path", "json_path")
def check(**options: Any) -> None:
    """Validate SUITES, and show what they cover. No model is called."""
    from adk_edd.cli import session
    from adk_edd.core.coverage import measure
    from adk_edd.core.files import write_text
    from adk_edd.core.text import counted
    from adk_edd.report.coverage import in_full
    from adk_edd.report.lines import Span, emit, warn
    from adk_edd.workflows.validation import validate

    suites = session.read_suites(shared.request_from(options), options["suites"], options["agent_dir"])
    cases = [case for suite in suites for case in suite.cases]
    profile, warnings = validate(cases, options["agent_dir"])
    coverage = measure(cases, profile, [limit for suite in suites for limit in suite.limits])
    for warning in warnings:
        warn(warning)
    emit(f"{suite.source.name}: {counted(len(suite.cases), 'case')}" for suite in suites)
    emit(in_full(coverage))
    if options["json_path"]:
        rows = [
            {"suite": c.suite, "id": c.id, "tier": c.tier, "category": c.category, "turns": len(c.turns)} for c in cases
        ]
        data = {"format": 1, "cases": rows, "coverage": asdict(coverage)}
        write_text(options["json_path"], json.dumps(data, indent=1) + "\n")
    emit([[Span(f"Valid: {counted(len(cases), 'case')} in {counted(len(suites), 'suite')}.", "green")]])
