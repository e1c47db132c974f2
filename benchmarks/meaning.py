"""How often each way of scoring meaning is wrong on model-labelled pairs, and what each costs."""

import argparse
import asyncio
import statistics
import time
from pathlib import Path

from adk_edd.adk.rouge import rouge_1
from adk_edd.checks.base import Scope, Services
from adk_edd.checks.exact.text import Contains
from adk_edd.checks.semantic.embedding import cosines, embedder
from adk_edd.checks.semantic.meaning import Entails, SemanticSimilarity
from adk_edd.model.request import Request
from adk_edd.model.trace import Trace, TurnTrace
from adk_edd.suite.native import parse_suite
from adk_edd.support.node import Node, Source

PAIRS = Path(__file__).with_name("meaning_pairs")
SERVICES = Services(Request())
[CASE] = parse_suite(Node([{"input": "Hello", "expected": "Hello"}], Source("pairs")), "pairs", None).cases
SENTENCE = "Your order has shipped.", "Your order was shipped."
REPLY = "Thanks for asking! You can return any item within 30 days of delivery. Just keep the original packaging."


def triples(part):
    lines = (PAIRS / f"{part}.txt").read_text(encoding="utf-8").splitlines()
    return [line.split(" | ")[1:] for line in lines if not line.startswith("#")]


async def judged(check, answer):
    verdict = await check.judge(Scope(CASE, Trace([TurnTrace("Hello", [], answer)]), 0, SERVICES))
    return verdict.status == "pass", verdict.reason


async def rouge(expected, answer):
    return rouge_1(answer, expected) >= 0.5, ""


async def cosine(expected, answer):
    vectors = await (await embedder(None, SERVICES)).embed([expected, answer])
    return cosines(vectors[1:], vectors[0])[0] >= 0.85, ""


def by(check, **options):
    return lambda expected, answer: judged(check(expected, **options), answer)


METHODS = {
    "ROUGE-1 at 0.5": rouge,
    "plain cosine at 0.85": cosine,
    "`semantic_similarity`, `guard: false`": by(SemanticSimilarity, guard=False),
    "`semantic_similarity`": by(SemanticSimilarity),
    "`entails`": by(Entails),
}
COSTS = {
    "`contains`": lambda: judged(Contains(["30 days"]), REPLY),
    "cosine of a sentence pair": lambda: cosine(*SENTENCE),
    "`semantic_similarity`, a sentence pair": lambda: by(SemanticSimilarity)(*SENTENCE),
    "`semantic_similarity`, windows of three sentences": lambda: by(SemanticSimilarity)("30 days from delivery", REPLY),
    "`entails`, a sentence pair": lambda: by(Entails)(*SENTENCE),
    "`entails`, three sentences": lambda: by(Entails)("Items can be returned within 30 days.", REPLY),
}


async def accuracy(part, explain):
    rows = triples(part)
    print(f"\n{part}: {len(rows)} triples\n\n| method | false passes | false fails |\n|---|---|---|")
    for name, method in METHODS.items():
        passes, fails = [], []
        for expected, paraphrase, contradiction in rows:
            if (await method(expected, contradiction))[0]:
                passes.append(f"passed: {expected} | {contradiction}")
            passed, reason = await method(expected, paraphrase)
            if not passed:
                fails.append(f"failed: {expected} | {paraphrase} | {reason}")
        print(f"| {name} |", *(f"{len(wrong)} ({len(wrong) / len(rows):.0%}) |" for wrong in (passes, fails)))
        if explain and name in ("`semantic_similarity`", "`entails`"):
            print(*passes, *fails, sep="\n")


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
    parser.add_argument("--tune", action="store_true", help="only the tuning part, with each wrong verdict")
    tune = parser.parse_args().tune
    for part in ["tuning"] if tune else ["tuning", "held_out"]:
        await accuracy(part, explain=tune)
    if not tune:
        await costs()


if __name__ == "__main__":
    asyncio.run(main())
