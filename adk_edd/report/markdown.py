"""`--markdown`: a summary for a pull request.

Text from a suite or a model goes only in code spans and blocks, where it can be no link, image, tag or mention.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from adk_edd.core.files import write_text
from adk_edd.core.masking import Redactor
from adk_edd.core.result import Run
from adk_edd.core.text import clip, inert
from adk_edd.report import terminal
from adk_edd.report.comparison import MOST_LISTED, comparison_notes, gate_line, sections, totals, verdict_text
from adk_edd.report.failures import first_reason
from adk_edd.report.lines import Line, plain
from adk_edd.report.repeats import repeats_lines
from adk_edd.runner.baseline import Gate


def write_markdown(run: Run, gate: Gate | None, path: Path) -> None:
    write_text(path, "\n\n".join(_blocks(run, gate, Redactor())) + "\n")


def _blocks(run: Run, gate: Gate | None, redact: Redactor) -> Iterator[str]:
    def code(text: str) -> str:
        text = clip(" ".join(inert(redact(text)).split()), 200)
        fence = _fence(text, 1)
        return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"

    def listed(title: str, items: Iterable[str], total: int) -> str:
        more = [f"… and {total - MOST_LISTED:,} more"] if total > MOST_LISTED else []
        return f"**{title} ({total:,})**\n\n" + "\n".join(f"- {item}" for item in (*items, *more))

    yield f"### {plain([gate_line(gate) if gate else terminal.last_line(run)])}"
    runs = [run, gate.comparison.base] if gate else [run]
    if any(own.info.scripted or (own.info.judge and own.info.judge.scripted) for own in runs):
        yield "> Some of these results come from a scripted stand-in, not a language model."
    details: list[Line] = [*terminal.pyramid(run.cases), "", *repeats_lines(run.cases), *terminal.notes(run)]
    if gate:
        for title, _, rows, quotes in sections(gate.comparison, gate):
            items = (f"{code(name)}: {code(what) if quotes else what}" for name, what in rows[:MOST_LISTED])
            yield listed(title, items, len(rows))
        yield verdict_text(gate.comparison)
        if figures := totals(gate.comparison):
            yield "\n".join(f"| {' | '.join(row)} |" for row in (["", "base", "new"], ["---"] * 3, *figures))
        details += comparison_notes(gate.comparison)
    else:
        details += (f"Not judged: {problem}." for problem in run.problems)
    if failing := [case for case in run.cases if case.status in ("fail", "error")]:
        shown = map(run.load, failing[:MOST_LISTED])
        reasons = (f"{case.status} {code(f'{case.suite}:{case.id}')}: {code(first_reason(case))}" for case in shown)
        yield listed("Why cases did not pass", reasons, len(failing))
    text = redact(plain(details))
    yield f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
