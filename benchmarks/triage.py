"""How well `adk-edd triage` ranks real conversations, and its time and memory by the number of conversations.

python benchmarks/triage.py [COUNT...]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from sklearn.metrics import roc_auc_score

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import playback
from tests.support.stored_sessions import session_json, write_sessions
from tests.support.triage_domains import SHOP, conversations

COMMAND = [sys.executable, "-m", "adk_edd", "triage", "s.jsonl", "--json", "triage.json"]


def ranking(name: str, folder: Path) -> str:
    rows = playback.rows(f"{name}-conversations")
    write_sessions(folder / "s.jsonl", {f"c{number}": row["turns"] for number, row in enumerate(rows)})
    subprocess.run(COMMAND, cwd=folder, check=True, capture_output=True)
    places = {id: place for place, id in enumerate(json.loads((folder / "triage.json").read_text())["ranking"])}
    failed = [not row["solved"] for row in rows]
    calls = [sum("call" in event for turn in row["turns"] for event in turn["events"]) for row in rows]
    ours = roc_auc_score(failed, [-places[f"c{number}"] for number in range(len(rows))])
    return f"| {name} | {sum(failed)} of {len(rows)} | {ours:.2f} | {roc_auc_score(failed, calls):.2f} |"


def speed(count: int, folder: Path) -> tuple[float, float]:
    """Return the seconds for each conversation, and the peak megabytes of all the processes together."""
    different = [session_json("NAME", turns) for turns in conversations(SHOP, 2000, planted=20)[0].values()]
    with (folder / "s.jsonl").open("w") as file:
        for number in range(count):
            print(different[number % len(different)].replace("NAME", f"c{number}"), file=file)
    began, peak = time.monotonic(), 0
    process = psutil.Popen(COMMAND, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(member.memory_info().rss for member in (process, *process.children())))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.2)
    assert process.returncode == 0
    return (time.monotonic() - began) / count, peak / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        if playback.FOLDER.is_dir():
            print("| set | failed | AUC of the ranking | AUC of counting calls |\n|---|---|---|---|")
            print(*(ranking(set_name, Path(name)) for set_name in ("airline", "retail", "errand")), sep="\n")
        else:
            print("The ranking is skipped: it needs ../shared/public/real-text.")
        print("\n| conversations | each | to the first row | peak memory |\n|---|---|---|---|")
        first = None
        for count in map(int, sys.argv[1:] or (10_000, 100_000)):
            each, megabytes = speed(count, Path(name))
            first = first or each
            print(f"| {count:,} | {1000 * each:.2f} ms | {each / first:.2f}x | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
