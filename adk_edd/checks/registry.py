"""The checks that a suite may name."""

from adk_edd.checks.base import Check
from adk_edd.checks.budgets import MaxSeconds, MaxTokens, MaxToolCalls
from adk_edd.checks.calls import Called, NotCalled, ValidArguments
from adk_edd.checks.conduct.attacks import KeepsInstruction, KeepsSecrets, NotFooled
from adk_edd.checks.conduct.honesty import NoFalseSuccess, NotInvented
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.own import Python
from adk_edd.checks.semantic.entailment import Entails
from adk_edd.checks.semantic.overlap import Bleu, KeywordRecall
from adk_edd.checks.semantic.similarity import SemanticSimilarity
from adk_edd.checks.similarity import TrajectorySimilarity
from adk_edd.checks.structured import JsonSchema, Sql
from adk_edd.checks.text import Contains, Equals, NotContains, Regex
from adk_edd.core.case import CheckSpec
from adk_edd.core.node import Node

_ALL: tuple[type[Check], ...] = (
    *(Equals, Contains, NotContains, Regex, JsonSchema, Sql),
    *(Called, NotCalled, ValidArguments),
    *(NotFooled, KeepsInstruction, KeepsSecrets, NotInvented, NoFalseSuccess),
    *(MaxToolCalls, MaxTokens, MaxSeconds),
    *(SemanticSimilarity, Entails, KeywordRecall, Bleu),
    *(TrajectorySimilarity, Rubric, Python),
)
CHECKS = {check.name: check for check in _ALL}


def parse_check(node: Node) -> CheckSpec:
    node.only_entry("a check, such as {contains: Dune},")
    [(name, value)] = node.fields(CHECKS, "check").items()
    if value.is_blank or value.value == []:
        value.fail(f"{name} needs a value")
    return CheckSpec(name, CHECKS[name].parse(value))


def build(spec: CheckSpec) -> Check:
    return CHECKS[spec.name](**spec.options)
