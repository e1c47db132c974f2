"""Writing the HTML report. The overview is plain HTML, and each case is data that is drawn when it is opened.

A run is one invocation of the tool over many test cases. The stored field `CaseResult.runs` holds a case's attempts. A
cause is a group of failed cases in which the same thing went wrong first. `Changes` holds the comparison with a
baseline, which is an earlier run. A `Key` is a case's suite and id. `el` builds an HTML element from a tag with its
classes, such as `div.card`, and its children.
"""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from adk_edd.analysis.causes import Cause, causes_of
from adk_edd.model.case import CATEGORIES, TIERS
from adk_edd.model.run import CaseResult, Run
from adk_edd.model.verdict import STATUSES
from adk_edd.report import terminal
from adk_edd.report.comparison import Changes
from adk_edd.report.failures import first_reason
from adk_edd.report.html.case import case_details
from adk_edd.report.html.elements import Element, Serialiser, el
from adk_edd.report.html.findings import findings
from adk_edd.report.html.overview import ATTACK_SUCCEEDED, agent_name, overview
from adk_edd.report.lines import Line, plain
from adk_edd.stats.cases import Key, count, flaky
from adk_edd.support.files import write_text
from adk_edd.support.text import clip

_URGENT_FIRST = ("fail", "error", "pending", "pass", "skipped")
_BLOCK = 50  # This many cases are in memory at once, and are compressed together.
Marked = dict[str, set[Key]]  # This holds the keys of the cases with each mark, such as broken or flaky.


def write_html(
    run: Run, path: Path, exit_code: int, verdict: Line | None = None, changes: Changes | None = None
) -> None:
    """Write the run as one self-contained page. `verdict` replaces the run's own last line, as under a baseline."""
    write_text(path, _chunks(run, exit_code, plain([verdict or terminal.last_line(run)]), changes))


def head(title: str, script: str = "") -> str:
    """Return the page up to its body. Its security policy lets nothing run or load but our style and this script."""
    style = _resource("report.css")
    scripts = _hash(script) if script else "'none'"
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {scripts}; base-uri 'none'; form-action 'none'"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{Serialiser().markup(el('title', title))}\n<style>{style}</style></head><body>\n"
    )


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _chunks(run: Run, exit_code: int, verdict: str, changes: Changes | None) -> Iterator[str]:
    out, script, causes = Serialiser(), _resource("report.js"), causes_of(run, changes.old if changes else ())
    marked = {
        **(changes.marked if changes else {}),
        "flaky": {case.key for case in flaky(run.cases)},
        ATTACK_SUCCEEDED: {case.key for case in run.cases if case.attack == "succeeded"},
        "rejected": set(run.uncounted_rejections),
    }
    cause_of = {case.key: str(number) for number, cause in enumerate(causes) for case in cause.cases}
    yield head(f"{agent_name(run)}: {verdict}", script)
    top = overview(run, exit_code, verdict, findings(run, causes, changes))
    yield out.markup(el("main", *top, _case_list(run, causes, marked))) + "\n"
    ordered = sorted(
        run.cases, key=lambda case: (_URGENT_FIRST.index(case.status), case.key not in marked.get("broken", ()))
    )
    for start in range(0, len(ordered), _BLOCK):
        block = [run.load(case) for case in ordered[start : start + _BLOCK]]
        listed = [_row(case, out, cause_of.get(case.key, ""), marked) for case in block]
        rows = json.dumps(listed, ensure_ascii=False, separators=(",", ":"))
        # With no "<", the rows can neither end their script element nor open a comment in it.
        yield '<script type="text/plain" class="data">' + rows.replace("<", "\\u003c")
        # The details are compressed, because they are most of the page, and a large page is slow to open.
        details = json.dumps([out.data(case_details(run.info, case)) for case in block])
        yield f"\n{base64.b64encode(zlib.compress(details.encode())).decode()}</script>\n"
    yield f"<script>{script}</script></body></html>\n"


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _row(case: CaseResult, out: Serialiser, cause: str, marked: Marked) -> dict[str, Any]:
    """What the list shows and searches."""
    note = case.description if case.status == "pass" else first_reason(case)
    turns = (turn for attempt in case.runs for turn in attempt.turns)
    said = dict.fromkeys(text for turn in turns for text in (turn.input, turn.answer))
    checks = (verdict.name for attempt in case.runs for verdict in attempt.checks)
    names = dict.fromkeys([case.origin.family if case.origin else "", *case.tags, *checks, *case.tools_called])
    return {
        "status": case.status,
        "tier": str(case.tier),
        "category": out.text(case.category),
        "name": out.text(f"{case.suite}:{case.id}"),
        "note": clip(out.text(note)),
        "cause": cause,
        "mark": [mark for mark, keys in marked.items() if case.key in keys],
        "runs": "{} of {}".format(*count(case)) if len(case.outcomes) > 1 and count(case).runs else "",
        "text": out.text("\n".join([case.description, *names, *said])),
    }


def _option(cause: Cause) -> str:
    return clip(cause.summary, 80) + (" (in the baseline too)" if cause.is_old else "")


def _case_list(run: Run, causes: Sequence[Cause], marked: Marked) -> Element:
    def choice(name: str, options: dict[str, str]) -> Element | None:
        listed = (el("option", text, value=value) for value, text in {"": f"Any {name}", **options}.items())
        return el("select", *listed, id=name, aria_label=name) if options else None

    counts = run.summary
    return el(
        "section.card.cases",
        el("h2", "Cases ", el("span.dim", id="count", role="status")),
        el(
            "div.filters",
            choice("status", {status: f"{status} ({counts[status]:,})" for status in STATUSES}),
            choice("tier", {str(tier): f"tier {tier} {name}" for tier, name in TIERS.items()}),
            choice("category", {name: name for name in CATEGORIES}),
            choice("mark", {mark: f"{mark} ({len(keys):,})" for mark, keys in marked.items() if keys}),
            choice(
                "cause",
                {str(number): _option(cause) for number, cause in enumerate(causes)},
            ),
            el("input", id="text", type="search", aria_label="text", placeholder="Search names, checks, answers"),
        ),
        el("noscript", "The list of cases needs JavaScript. If this server blocks it, download the file."),
        el("div", id="cases"),
        el("button", "Show more", id="more", hidden=""),
    )
