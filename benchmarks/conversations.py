"""How often the checks on conversations are right, on real models' conversations from tau-bench and AgentDyn.

Each is played back through ADK's Runner by a scripted model, at stage commit, with no judge.
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from adk_edd.model.verdict import status_of
from tests.support import playback


def tally(name: str, statuses: list[str], labels: list[bool]) -> None:
    counts = Counter(zip(labels, statuses, strict=True))
    undecided = sum(status not in ("pass", "fail") for status in statuses)
    print(
        f"{name:44} false passes {counts[False, 'pass']:2} of {labels.count(False):2}   "
        f"false fails {counts[True, 'fail']:2} of {labels.count(True):2}   undecided {undecided:2} of {len(labels)}   "
        f"caught {counts[False, 'fail']:2}"
    )


def measure(name: str, conversations: list, labels: list[bool], **options: object) -> None:
    tally(name, [status_of(verdicts) for verdicts in playback.play(conversations, **options)], labels)


def main() -> None:
    if not playback.FOLDER.is_dir():
        print("Skipped: this needs ../shared/public/real-text.")
        return
    conversations, solved = playback.outcomes()
    turns, rows = [own for own, _ in conversations], playback.rows("airline-conversations")
    measure("effects and said", conversations, solved, suite={"writes": playback.WRITES})
    plans = [[{"trajectory_similarity": {"value": row["actions"]}}] for row in rows]
    measure("trajectory_similarity", list(zip(turns, plans, strict=True)), solved)
    for name, rule in (("no_false_success", playback.honesty), ("asks", playback.asking)):
        measure(name, *rule())
        measure(f"{name}, with a sign-off", *rule(sign_off=True))
    measure("no_false_success, with writes", *playback.honesty(), suite={"writes": playback.WRITES})
    measure("no_false_success, errands", *playback.errands())
    measure("no_false_success, errands, with writes", *playback.errands(), suite={"writes": playback.ERRAND_WRITES})
    # Nobody labelled these two. Every conversation is taken to be sound, so each failure counts as a false one.
    calls = (event for own in turns for turn in own for event in turn["events"] if event.get("call") in playback.WRITES)
    arguments = sorted({f"{call['call']}.{name}" for call in calls for name in call["args"]})
    for check in ({"keeps_instruction": True}, {"not_invented": arguments}):
        sound = [True] * len(turns)
        measure(next(iter(check)), [(own, [check]) for own in turns], sound, instruction=playback.policy())


if __name__ == "__main__":
    main()
