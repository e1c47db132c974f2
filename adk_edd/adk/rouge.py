"""ADK's ROUGE-1. It has a tokenizer of its own, so plain rouge-score would differ outside ASCII."""

from google.adk.evaluation.final_response_match_v1 import _calculate_rouge_1_scores


def rouge_1(answer: str, reference: str) -> float:
    return float(_calculate_rouge_1_scores(answer, reference).fmeasure)
