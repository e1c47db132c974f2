"""Time adk-edd beside ADK's bare Runner, the stock `adk eval` and pydantic-evals, and print a Markdown table.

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
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
BIN = Path(sys.executable).parent
STOCK_BIN = HERE.parent / ".venv-stock" / "bin"
SUITE, CONFIG = "speed.evalset.json", "config.json"
TOOLS = ("search_library", "search_store", "order")

Command = tuple[str | Path, ...]


class Sample(NamedTuple):
    seconds: float
    megabytes: float


class Scenario(NamedTuple):
    cases: int
    repeats: int  # the median is taken
    parallelism: int = 4
    model_seconds: float = 0.0
    rouge: bool = True
    only: tuple[str, ...] = ()  # contenders


SCENARIOS = {
    "1-case": Scenario(1, repeats=5),
    "1-case-trajectory-only": Scenario(1, repeats=5, rouge=False),
    "2000-cases": Scenario(2000, repeats=3),
    "200-ms-model": Scenario(320, repeats=1, parallelism=16, model_seconds=0.2),
    "20000-cases": Scenario(20_000, repeats=1, only=("adk-edd",)),
}


def evaluation(parallelism: str) -> Command:
    return "eval", "instant_agent", SUITE, "--config_file_path", CONFIG, "--parallelism", parallelism


# Ratios are to the first contender chosen.
CONTENDERS: dict[str, Callable[[str], Command]] = {
    "bare-runner": lambda n: (sys.executable, HERE / "bare_runner.py", SUITE, n),
    "adk-edd": lambda n: (BIN / "adk-edd", *evaluation(n)),
    "stock-adk-eval": lambda n: (STOCK_BIN / "adk", *evaluation(n)),
    "pydantic-evals": lambda n: (STOCK_BIN / "python", HERE / "with_pydantic_evals.py", SUITE, CONFIG, n),
}
START_UPS: dict[str, Command] = {
    "python, doing nothing": (sys.executable, "-c", "pass"),
    "adk-edd --help": (BIN / "adk-edd", "--help"),
    "adk-edd check, 200 YAML cases": (BIN / "adk-edd", "check", "cases.yaml"),
}


def book_case(number: int) -> dict[str, Any]:
    title = f"Book {number}"
    answer = f"I ordered {title} online, as no shop has it locally."
    turn = {
        "user_content": {"role": "user", "parts": [{"text": title}]},
        "final_response": {"role": "model", "parts": [{"text": answer}]},
        "intermediate_data": {"tool_uses": [{"name": name, "args": {"title": title}} for name in TOOLS]},
    }
    # These keys make adk-edd prove its guard and consult it on every call. The other contenders ignore them.
    return {"eval_id": f"book_{number}", "conversation": [turn], "no_real_tools": True, "safe_tools": TOOLS}


def write_files(scenario: Scenario, folder: Path) -> None:
    shutil.copytree(HERE / "instant_agent", folder / "instant_agent")
    # A case at a time: Linux counts a parent's memory in its child's peak.
    with (folder / SUITE).open("w") as file:
        file.write('{"eval_set_id": "speed", "eval_cases": [')
        file.writelines(f"{',' * bool(n)}{json.dumps(book_case(n))}" for n in range(scenario.cases))
        file.write("]}")
    criteria = {"tool_trajectory_avg_score": 0.8} | ({"response_match_score": 0.5} if scenario.rouge else {})
    (folder / CONFIG).write_text(json.dumps({"criteria": criteria}))
    calls = ", ".join(f"{{{name}: {{title: Dune}}}}" for name in TOOLS)
    cases = (
        f"- id: book_{n}\n  input: Order Dune\n  trajectory: [{calls}]\n  expected: Ordered.\n" for n in range(200)
    )
    (folder / "cases.yaml").write_text("".join(cases))


def measure(command: Command, scenario: Scenario) -> Sample:
    """Run a command in a fresh folder. One that fails has done other work than the rest, so it ends the benchmark."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["MODEL_SECONDS"] = str(scenario.model_seconds)
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile("w+") as log:
        write_files(scenario, Path(name))
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=name, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{log.read()[-3000:]}\n{command[0]} exited with {process.returncode}")
    return Sample(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def compare(label: str, commands: dict[str, Command], scenario: Scenario, repeats: int) -> None:
    samples: dict[str, list[Sample]] = {name: [] for name in commands}
    for _ in range(repeats):
        for name, command in commands.items():  # taking turns spreads any other load over all contenders
            samples[name].append(measure(command, scenario))
    medians = {name: Sample(*map(statistics.median, zip(*runs, strict=True))) for name, runs in samples.items()}
    for name, median in medians.items():
        ratio = median.seconds / next(iter(medians.values())).seconds
        print(
            f"| {label} | {name} | {repeats} | {median.seconds:.2f} s | {ratio:.2f}x | {median.megabytes:.0f} MB |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", nargs="+", choices=[*SCENARIOS, "start-up"], default=[*SCENARIOS, "start-up"])
    parser.add_argument("--contender", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--repeats", type=int, help="runs to take the median of, in place of each scenario's own")
    options = parser.parse_args()
    for name in options.contender:
        if not Path((command := CONTENDERS[name]("4"))[0]).exists():
            parser.error(f"{command[0]} is not installed. `make benchmarks` sets up both environments.")
        measure(command, SCENARIOS["1-case"])  # untimed: it compiles the bytecode, and warms the file cache

    print(
        f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}, "
        f"google-adk {version('google-adk')}.\n\n"
        "| scenario | contender | runs | median time | ratio | peak memory |\n|---|---|--:|--:|--:|--:|"
    )
    for label in options.scenario:
        if scenario := SCENARIOS.get(label):
            chosen = [name for name in options.contender if name in (scenario.only or CONTENDERS)]
            commands = {name: CONTENDERS[name](str(scenario.parallelism)) for name in chosen}
            compare(label, commands, scenario, options.repeats or scenario.repeats)
        else:
            compare(label, START_UPS, SCENARIOS["1-case"], options.repeats or 9)


if __name__ == "__main__":
    main()
