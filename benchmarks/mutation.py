"""The time of `adk-edd mutate` beside the run that it reads, and its survivors on real conversations.

python benchmarks/mutation.py [--survivors N]

The real conversations are the solved ones of tau-bench, played back by a scripted model, with checks made from each
task's expected actions and outputs. `--survivors N` prints so many survivors, picked at random, for someone to label.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import playback

HERE = Path(__file__).resolve().parent
RETAIL_WRITES = [
    *("cancel_pending_order", "exchange_delivered_order_items", "return_delivered_order_items", "modify_user_address"),
    *(f"modify_pending_order_{what}" for what in ("address", "items", "payment")),
]


def seconds_of(*arguments: object) -> float:
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "adk_edd", *map(str, arguments)], check=True, capture_output=True)
    return time.monotonic() - began


def speed(count: int = 500) -> str:
    cases = [
        {
            "id": f"case_{number}",
            "input": (title := f"Volume {number}"),
            "checks": [
                {"called": "search_library"},
                {"effects": [{"order": {"title": title}}]},
                {"contains": "online"},
            ],
        }
        for number in range(count)
    ]
    Path("speed.json").write_text(json.dumps({"writes": ["order"], "safe_tools": ["order"], "cases": cases}))
    run = seconds_of("eval", HERE / "instant_agent", "speed.json", "--stage", "commit")
    mutation = seconds_of("mutate", "latest", "speed.json", "--json", "out.json")
    mutants = len(json.loads(Path("out.json").read_text())["mutants"])
    return f"{count} cases, {mutants:,} mutants: mutate takes {mutation / run:.2f}x the time of the run ({run:.1f} s)"


def survivors(name: str, writes: list[str]) -> list[dict]:
    conversations = []
    for row in (row for row in playback.rows(f"{name}-conversations") if row["solved"]):
        effects = [action for action in row["actions"] if action.keys() <= set(writes)]
        conversations.append(
            (row["turns"], [{"effects": effects}, *([{"said": row["outputs"]}] if row["outputs"] else [])])
        )
    playback.result_of(conversations, suite={"writes": writes}, keep_going=True)
    Path("real.json").write_text(json.dumps(playback.suite_of(conversations, {"writes": writes})))
    seconds_of("mutate", "latest", "real.json", "--json", "out.json")
    result = json.loads(Path("out.json").read_text())
    found = [mutant for mutant in result["mutants"] if mutant["status"] == "survived"]
    print(
        f"{name}: {result['caught']} of {len(result['mutants'])} caught; survivors {Counter(m['kind'] for m in found)}"
    )
    return [mutant | {"case": f"{name} {mutant['case']}"} for mutant in found]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--survivors", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(speed())
        if playback.FOLDER.is_dir():
            found = [*survivors("airline", playback.WRITES), *survivors("retail", RETAIL_WRITES)]
            for mutant in random.Random(chosen.seed).sample(found, chosen.survivors):
                print(f"{mutant['case']}: {mutant['description']}")
        else:
            print("The survivors are skipped: they need ../shared/public/real-text.")
