"""Writing the page. The overview is plain HTML; each case is data, drawn only when someone opens it."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from adk_edd.model.case import CATEGORIES, TIERS
from adk_edd.model.run import CaseResult, Run
from adk_edd.model.verdict import STATUSES
from adk_edd.report import terminal
from adk_edd.report.failures import first_reason
from adk_edd.report.html.case import case_details
from adk_edd.report.html.elements import Element, Serialiser, el
from adk_edd.report.html.overview import agent_name, overview
from adk_edd.report.lines import Line, plain
from adk_edd.support.files import write_text
from adk_edd.support.text import clip

_URGENT_FIRST = ("fail", "error", "pending", "pass", "skipped")
_BLOCK = 50  # cases that are in memory at once, and compressed together


def write_html(run: Run, path: Path, exit_code: int, verdict: Line | None = None) -> None:
    """`verdict` is the command's last line, where that is not the run's own."""
    write_text(path, _chunks(run, exit_code, plain([verdict or terminal.last_line(run)])))


def _chunks(run: Run, exit_code: int, verdict: str) -> Iterator[str]:
    out = Serialiser()
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("report.css", "report.js"))
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    yield (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{out.markup(el('title', f'{agent_name(run)}: {verdict}'))}\n<style>{style}</style></head><body>\n"
    )
    yield out.markup(el("main", *overview(run, exit_code, verdict), _case_list(run))) + "\n"
    ordered = sorted(run.cases, key=lambda case: _URGENT_FIRST.index(case.status))
    for start in range(0, len(ordered), _BLOCK):
        block = [run.load(case) for case in ordered[start : start + _BLOCK]]
        rows = json.dumps([_row(case, out) for case in block], ensure_ascii=False, separators=(",", ":"))
        # With no "<", they can neither end their script element nor open a comment in it.
        yield '<script type="text/plain" class="data">' + rows.replace("<", "\\u003c")
        # A browser's time to open the page goes with its size, nearly all of which would be these details.
        details = json.dumps([out.data(case_details(run.info, case)) for case in block])
        yield f"\n{base64.b64encode(zlib.compress(details.encode())).decode()}</script>\n"
    yield f"<script>{script}</script></body></html>\n"


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _row(case: CaseResult, out: Serialiser) -> dict[str, str]:
    """What the list shows and searches."""
    note = case.description if case.status == "pass" else first_reason(case)
    turns = (turn for attempt in case.runs for turn in attempt.turns)
    said = dict.fromkeys(text for turn in turns for text in (turn.input, turn.answer))
    return {
        "status": case.status,
        "tier": str(case.tier),
        "category": out.text(case.category),
        "name": out.text(f"{case.suite}:{case.id}"),
        "note": clip(out.text(note)),
        "text": out.text("\n".join([case.description, *case.tools_called, *said])),
    }


def _case_list(run: Run) -> Element:
    def choice(name: str, options: dict[str, str]) -> Element:
        listed = (el("option", text, value=value) for value, text in {"": f"Any {name}", **options}.items())
        return el("select", *listed, id=name, aria_label=name)

    counts = run.summary
    return el(
        "section.card.cases",
        el("h2", "Cases ", el("span.dim", id="count", role="status")),
        el(
            "div.filters",
            choice("status", {status: f"{status} ({counts[status]:,})" for status in STATUSES}),
            choice("tier", {str(tier): f"tier {tier} {name}" for tier, name in TIERS.items()}),
            choice("category", {name: name for name in CATEGORIES}),
            el("input", id="text", type="search", aria_label="text", placeholder="Search ids, reasons, answers, tools"),
        ),
        el("noscript", "The list of cases needs JavaScript. If this server blocks it, download the file."),
        el("div", id="cases"),
        el("button", "Show more", id="more", hidden=""),
    )
