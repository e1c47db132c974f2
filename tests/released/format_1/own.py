"""The project's own checks, mock, metric and generator."""

from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult


def is_brief(case, trace):
    return len(trace.answer.split()) <= 40, "the answer is over 40 words"


async def two(case, trace):
    return 2


def stocked(title, tool_context):
    tool_context.state["asked"] = title
    return {"title": title, "copies": 3}


def half(metric, actual, expected, scenario=None):
    turns = [PerInvocationResult(actual_invocation=turn, score=0.5, eval_status=EvalStatus.PASSED) for turn in actual]
    return EvaluationResult(overall_score=0.5, overall_eval_status=EvalStatus.PASSED, per_invocation_results=turns)


def shouted(context):
    for parent in context.parents:
        turns = [parent.case.turns[0].input + "!!!"]
        yield context.case("shouted", "", "With exclamation marks.", turns, parent, checks=[{"valid_arguments": True}])
