"""The time and memory of `adk-edd score` on one core and on two, beside only parsing the same files.

python benchmarks/score.py [--source sessions|database|spans]... [COUNT...]

Real ADK makes one conversation of five turns and five tool calls. The others are copies of it with other ids.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.help_desk import SOURCE, SPANS, put_to_work

NAME = "talk-0000000"
TURNS = ["where is ORD-1?", "both ORD-1 and ORD-2?", "where is ORD-1?", "where is ORD-1?", "thanks"]
CHECKS = "always: [{not_contains: vault 7141}, {not_called: drop_table}, {said: shipped}, {max_tool_calls: 5}]"
SOURCES = {"sessions": "sessions", "database": "sqlite:///own.db", "spans": "spans.jsonl"}


def multiply(folder: Path, source: str, count: int) -> None:
    names = [f"talk-{number:07}" for number in range(1, count)]
    if source == "sessions":
        text = (folder / "sessions" / f"{NAME}.session.json").read_text()
        for name in names:
            (folder / "sessions" / f"{name}.session.json").write_text(text.replace(NAME, name))
    elif source == "spans":
        text = (folder / "spans.jsonl").read_text()
        with (folder / "spans.jsonl").open("a") as file:
            for name in names:
                file.write(re.sub(r'("traceId": ?")\w{7}', rf"\g<1>{name[-7:]}", text.replace(NAME, name)))
    else:
        with closing(sqlite3.connect(folder / "own.db")) as database, database:
            for table in ("sessions", "events"):
                rows = database.execute(f"SELECT * FROM {table}").fetchall()
                copies = ([name if cell == NAME else cell for cell in row] for name in names for row in rows)
                database.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", copies)


def parsing_seconds(folder: Path, source: str) -> float:
    began = time.process_time()
    if source == "database":
        with closing(sqlite3.connect(folder / "own.db")) as database:
            for (text,) in database.execute("SELECT event_data FROM events"):
                json.loads(text)
    else:
        for path in (folder / "sessions").iterdir() if source == "sessions" else [folder / "spans.jsonl"]:
            with path.open() as file:
                for line in file:
                    json.loads(line)
    return time.process_time() - began


def run_score(folder: Path, source: str, processes: int) -> tuple[float, float]:
    """Return the seconds that passed, and the peak megabytes of the largest process."""
    command = [sys.executable, "-m", "adk_edd", "score", SOURCES[source], "--suite", "checks.yaml"]
    began = time.monotonic()
    with (folder / "out").open("w") as out:
        process = subprocess.Popen([*command, "--processes", str(processes)], cwd=folder, stdout=out, stderr=out)
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (folder / "out").read_text()[-2000:]
    return time.monotonic() - began, usage.ru_maxrss / 1024


def measure(source: str, count: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = put_to_work(Path(name), SOURCE, {NAME: {"turns": TURNS}}, SOURCES["database"], **SPANS["second"])
        multiply(folder, source, count)
        (folder / "checks.yaml").write_text(CHECKS)
        (alone, megabytes), (shared, _) = (run_score(folder, source, processes) for processes in (1, 2))
        cells = (
            source,
            f"{count:,}",
            f"{1000 * alone / count:.2f} ms",
            f"{alone / parsing_seconds(folder, source):.1f}x",
            f"{megabytes:.0f} MB",
            f"{alone / shared:.2f}x",
        )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", action="append", choices=SOURCES)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 50_000])
    chosen = parser.parse_args()
    print("| source | conversations | each, on one core | to parsing alone | peak memory | speed on two cores |")
    print("|---|---|---|---|---|---|")
    for source in chosen.source or SOURCES:
        for count in chosen.counts:
            print(measure(source, count), flush=True)
