"""`adk-edd improve` from a weak prompt on a real model, and how often it calls a change that does nothing `better`.

python benchmarks/improvement.py --model granite@http://127.0.0.1:11434/v1 [--out DIR]
python benchmarks/improvement.py --seeds 200

The real model is both the customer service sample's model and the reflection model. The cases need two rules
that the weak prompt lacks: an order id starts with ORD-, and an item can be returned for 45 days.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import learner
from tests.support.project import REPO, Project

WEAK_PROMPT = "You are the customer service agent of an online shop."
ABOUT_AN_ORDER = [
    "Where is order {}?",
    "Status of order #{}, please.",
    "Can you check order no. {}?",
    "Has my order {} shipped yet?",
    "I am still waiting for order {}.",
    "Please look up order number {} for me.",
    "What is happening with order {}?",
    "Order {}: any news?",
    "Could you track order {}?",
    "I bought a lamp, the order number was {}. Where is it?",
    "Is order {} on its way?",
    "Tell me the status of my order, {}.",
    "My order is {} and I have heard nothing.",
    "Did order {} leave your warehouse?",
    "I need an update on order {}.",
    "Check on order {}, please.",
]
ABOUT_RETURNS = [
    "How long do I have to return an item?",
    "What is your return window?",
    "Within how many days can I send something back?",
    "Is there a deadline for returns?",
    "How soon must I return shoes that do not fit?",
    "For how many days do you accept returns?",
    "What is the time limit on sending back a gift?",
    "How many days after delivery can I still make a return?",
]


def on_a_real_model(model: str, out: Path, max_calls: int) -> None:
    cases = [
        {
            "id": f"order_{place}",
            "tier": 1,
            "input": text.format(number := 113 + 47 * place),
            "trajectory": [{"get_order_status": {"order_id": f"ORD-{number}"}}],
        }
        for place, text in enumerate(ABOUT_AN_ORDER)
    ]
    cases += [{"id": f"returns_{n}", "input": text, "checks": [{"said": "45"}]} for n, text in enumerate(ABOUT_RETURNS)]
    mocks = {"get_order_status": {"returns": {"status": "not_found"}}}
    Path("shop.json").write_text(json.dumps({"mocks": mocks, "cases": cases}))
    Path("weak.txt").write_text(WEAK_PROMPT)
    command = [sys.executable, "-m", "adk_edd", "improve", REPO / "sample_agents/customer_service", "shop.json"]
    command += ["--prompt", "weak.txt", "--model", model, "--reflection-model", model, "--stage", "commit"]
    command += ["--parallelism", "1", "--timeout", "300", "--max-calls", str(max_calls), "--out", out, "--yes"]
    subprocess.run(command, check=False)


def on_a_noisy_agent(seeds: int) -> None:
    os.environ["NOISE"] = "1"
    project, verdicts = Project(Path.cwd()), Counter()
    project.write("coaches.py", learner.COACHES)
    arguments = project.agent(learner.AGENT), project.write("suite.json", learner.suite(40))
    for seed in range(seeds):
        random.seed(seed)
        flags = "--reflection-model", "coaches:idle", "--stage", "commit", "--max-calls", 160, "--seed", seed
        result = project.run("improve", *arguments, *flags, "--yes", "--out", "out", "--json", "i.json").json
        verdicts[result["verdict"], "tested" if result["comparison"] else "no candidate"] += 1
    print(dict(verdicts))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--max-calls", type=int, default=110)
    parser.add_argument("--out", type=lambda name: Path(name).absolute(), default=Path("out"))
    parser.add_argument("--seeds", type=int, default=200)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if chosen.model:
            on_a_real_model(chosen.model, chosen.out, chosen.max_calls)
        else:
            on_a_noisy_agent(chosen.seeds)
