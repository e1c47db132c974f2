"""Time adk-edd beside ADK's bare Runner and the stock `adk eval`, and print a Markdown table.

Each figure is for a whole process, start-up included. To add a row, add to SCENARIOS or CONTENDERS.
"""

import argparse
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
BIN = Path(sys.executable).parent
STOCK_BIN = HERE.parent / ".venv-stock" / "bin"
PARALLELISM = "4"
SUITE, CONFIG = "speed.evalset.json", "config.json"
EVAL = ("eval", "instant_agent", SUITE, "--config_file_path", CONFIG, "--parallelism", PARALLELISM)

Command = tuple[str | Path, ...]
Scenario = Callable[[Path], None]  # writes SUITE and CONFIG into a folder


class Sample(NamedTuple):
    seconds: float
    megabytes: float


def book_case(number: int) -> dict[str, Any]:
    title = f"Book {number}"
    calls = [{"name": name, "args": {"title": title}} for name in ("search_library", "search_store", "order")]
    turn = {
        "user_content": {"role": "user", "parts": [{"text": title}]},
        "final_response": {
            "role": "model",
            "parts": [{"text": f"I ordered {title} online, as no shop has it locally."}],
        },
        "intermediate_data": {"tool_uses": calls, "intermediate_responses": []},
    }
    return {"eval_id": f"book_{number}", "conversation": [turn]}


def write_books(count: int, folder: Path) -> None:
    (folder / SUITE).write_text(json.dumps({"eval_set_id": "speed", "eval_cases": [*map(book_case, range(count))]}))
    criteria = {"tool_trajectory_avg_score": 0.8, "response_match_score": 0.5}
    (folder / CONFIG).write_text(json.dumps({"criteria": criteria}))


SCENARIOS: dict[str, Scenario] = {"1-case": partial(write_books, 1), "2000-cases": partial(write_books, 2000)}

# Ratios are to the first contender chosen.
CONTENDERS: dict[str, Command] = {
    "bare-runner": (sys.executable, HERE / "bare_runner.py", SUITE, PARALLELISM),
    "adk-edd": (BIN / "adk-edd", *EVAL),
    "stock-adk-eval": (STOCK_BIN / "adk", *EVAL),
}


def measure(command: Command, scenario: Scenario) -> Sample:
    """Run a command in a fresh folder. One that fails has done other work than the rest, so it ends the benchmark."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile("w+") as log:
        shutil.copytree(HERE / "instant_agent", Path(name, "instant_agent"))
        scenario(Path(name))
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=name, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{log.read()[-3000:]}\n{command[0]} exited with {process.returncode}")
    return Sample(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def rows(label: str, samples: dict[str, list[Sample]]) -> list[str]:
    medians = {name: Sample(*map(statistics.median, zip(*runs, strict=True))) for name, runs in samples.items()}
    floor = next(iter(medians.values()))
    return [
        f"| {label} | {name} | {median.seconds:.2f} s | {min(samples[name]).seconds:.2f}–"
        f"{max(samples[name]).seconds:.2f} s | {median.seconds / floor.seconds:.2f}x "
        f"| {median.megabytes:.0f} MB | {median.megabytes / floor.megabytes:.2f}x |"
        for name, median in medians.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", nargs="+", choices=SCENARIOS, default=[], help="default: all")
    parser.add_argument("--cases", nargs="+", type=int, default=[], metavar="N", help="a scenario of N cases")
    parser.add_argument("--contender", nargs="+", choices=CONTENDERS, default=list(CONTENDERS), help="default: all")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of (default: 3)")
    options = parser.parse_args()
    if min([options.repeats, *options.cases]) < 1:
        parser.error("--repeats and --cases must be at least 1")
    scenarios = {name: SCENARIOS[name] for name in options.scenario}
    scenarios |= {f"{count}-cases": partial(write_books, count) for count in options.cases}
    commands = {name: CONTENDERS[name] for name in options.contender}
    if missing := [str(command[0]) for command in commands.values() if not Path(command[0]).exists()]:
        parser.error(f"not installed: {', '.join(missing)}. `make benchmarks` sets up both environments.")

    # An untimed run compiles the bytecode of all that each contender imports, and warms the file cache.
    for command in commands.values():
        measure(command, SCENARIOS["1-case"])

    print(
        f"Median of {options.repeats}; {os.cpu_count()} cores, {platform.system()} {platform.machine()}, "
        f"Python {platform.python_version()}, google-adk {version('google-adk')}.\n\n"
        "| scenario | contender | time | range | time ratio | peak memory | memory ratio |\n"
        "|---|---|--:|--:|--:|--:|--:|"
    )
    for label, scenario in (scenarios or SCENARIOS).items():
        samples: dict[str, list[Sample]] = {name: [] for name in commands}
        for _ in range(options.repeats):
            # Taking turns spreads any other load on the machine over all contenders.
            for name, command in commands.items():
                samples[name].append(measure(command, scenario))
        print("\n".join(rows(label, samples)), flush=True)


if __name__ == "__main__":
    main()
