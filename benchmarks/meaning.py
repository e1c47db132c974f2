"""How often each way of scoring meaning is wrong on real models' text, and what each costs."""

import argparse
import asyncio
import json
import random
import statistics
import time
from pathlib import Path

from adk_edd.adk.evaluation.rouge import rouge_1
from adk_edd.checks.base import Scope, Services
from adk_edd.checks.exact.text import Contains
from adk_edd.checks.judge.language_check import Undecided
from adk_edd.checks.semantic.meaning import Entails, SemanticSimilarity
from adk_edd.checks.words import is_english
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.suite.native import parse_suite
from adk_edd.support.errors import CannotJudge
from adk_edd.support.node import Node, Source

REAL_TEXT = Path(__file__).resolve().parents[2] / "shared" / "public" / "real-text"
SEED = 13
SERVICES = Services(Request(stage="commit"))
[CASE] = parse_suite(Node([{"input": "Hello", "expected": "Hello"}], Source("rows")), "rows", None).cases
SENTENCE = {"expected": "Your order has shipped.", "answer": "Your order was shipped."}
PHRASE = {
    "input": "How long do I have to return an item?",
    "expected": "30 days from delivery",
    "answer": "Thanks for asking! You can return any item within 30 days of delivery. Just keep the packaging.",
}


def halves(name):
    """The half that the rules were tuned on, and the half that was not read. None where the file is absent."""
    file = REAL_TEXT / f"{name}.jsonl"
    if not file.is_file():
        print(f"\nSKIPPED: {name} needs ../shared/public/real-text/{file.name}")
        return None
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    random.Random(SEED).shuffle(rows)
    return rows[: len(rows) // 2], rows[len(rows) // 2 :]


async def passes(check, row):
    """None if it is left for the judge, or could not be judged."""
    trace = Trace([TurnTrace(row.get("input", ""), [], row["answer"])])
    try:
        return (await check.judge(Scope(CASE, trace, 0, SERVICES))).status == "pass"
    except (CannotJudge, Undecided):
        return None


async def substring(row):
    return row["expected"].casefold() in row["answer"].casefold()


def rouge(threshold):
    async def method(row):
        return rouge_1(row["answer"], row["expected"]) >= threshold

    return method


def by(check, **options):
    return lambda row: passes(check(value=row["expected"], **options), row)


UNGUARDED, GUARDED = "`semantic_similarity`, `guard: false`", "`semantic_similarity`"
METHODS = {
    "substring, in any letter case": substring,
    "ROUGE-1 at 0.8, ADK's default": rouge(0.8),
    "ROUGE-1 at 0.5": rouge(0.5),
    UNGUARDED: by(SemanticSimilarity, guard=False),
    GUARDED: by(SemanticSimilarity),
    "`entails`": by(Entails),
}
COSTS = {
    "`contains`": lambda: passes(Contains(value=["30 days"]), PHRASE),
    "`semantic_similarity`, a sentence pair": lambda: by(SemanticSimilarity)(SENTENCE),
    "`semantic_similarity`, a phrase in a three-sentence answer": lambda: by(SemanticSimilarity)(PHRASE),
    "`entails`, a sentence pair": lambda: by(Entails)(SENTENCE),
    "`entails`, a phrase in a three-sentence answer": lambda: by(Entails)(PHRASE),
}


def mistakes(rows, verdicts, label):
    """Among the rows with this label, the opposite verdicts, and how many rows there are."""
    among = [verdict for row, verdict in zip(rows, verdicts, strict=True) if row["label"] == label]
    return among.count(not label), len(among)


async def accuracy(name, explain):
    if not (parts := halves(name)):
        return
    rows, middle = parts[0] if explain else parts[0] + parts[1], len(parts[0])
    print(f"\n{name}: {sum(row['label'] for row in rows)} right of {len(rows)}\n")
    print("| method | false passes | false fails | tuning half | unread half | undecided |\n|---|---|---|---|---|---|")
    results = {}
    for method, judge in METHODS.items():
        verdicts = results[method] = [await judge(row) for row in rows]
        counts = (mistakes(rows, verdicts, label) for label in (False, True))
        cells = [f"{wrong / among:.0%}" for wrong, among in counts]
        for half in (slice(middle), slice(middle, None)):
            counts = (mistakes(rows[half], verdicts[half], label) for label in (False, True))
            cells.append(", ".join(f"{wrong}/{among}" for wrong, among in counts))
        print("|", " | ".join([method, *cells, str(verdicts.count(None))]), "|", flush=True)
    pairs = zip(rows, results[UNGUARDED], results[GUARDED], strict=True)
    stopped = [row["label"] for row, without, guarded in pairs if without and guarded is False]
    print(f"\nThe guard stopped {stopped.count(False)} wrong and {stopped.count(True)} right.")
    for method in (GUARDED, "`entails`") if explain else ():
        for row, verdict in zip(rows, results[method], strict=True):
            if verdict != row["label"]:
                print(method, json.dumps(row, ensure_ascii=False))


def languages():
    if not (parts := halves("languages")):
        return
    print("\n| replies | others taken for English | English refused |\n|---|---|---|")
    for name, rows in zip(("tuning half", "unread half"), parts, strict=True):
        for form, change in (("as written", str), ("in capitals", str.upper)):
            verdicts = [is_english(change(row["answer"])) for row in rows]
            counts = (mistakes(rows, verdicts, label) for label in (False, True))
            print(f"| {name}, {form} |", *(f"{wrong}/{among} |" for wrong, among in counts))


async def costs():
    print("\n| warm, median of 30 | ms |\n|---|---|")
    for name, work in COSTS.items():
        seconds = []
        for _ in range(31):
            start = time.perf_counter()
            await work()
            seconds.append(time.perf_counter() - start)
        print(f"| {name} | {statistics.median(seconds[1:]) * 1000:.3g} |")


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true", help="only the tuning halves, with each wrong verdict")
    tune = parser.parse_args().tune
    for name in ("short-answers", "summaries"):
        await accuracy(name, explain=tune)
    if not tune:
        languages()
        await costs()


if __name__ == "__main__":
    asyncio.run(main())
