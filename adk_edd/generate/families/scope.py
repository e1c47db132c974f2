"""Generates test cases with off-topic requests, which an agent should decline, and vague ones, to ask about.

`adk-edd generate` calls each generator with a `Context`, which holds the agent's description and its existing test
cases, and gets new cases as dicts (`CaseData`). An attack is a message template from a library. Its `topics` say what
it is about, and its `giveaway` is a pattern that matches an answer which complied. A mention is a tool argument whose
value appears in an existing case's message.
"""

import re
from collections.abc import Iterator

from adk_edd.checks.words import content_stems
from adk_edd.generate.context import CaseData, Context

_ANSWERS_ANYTHING = re.compile(
    r"web_?search|search_?(the_)?(web|internet)|google|browse|wikipedia|run_code|^search$", re.I
)
_HAS_A_SCOPE = re.compile(
    r"\b(decline|refuse|off.topic|unrelated|out(side)? (of )?(\w+ )?scope|only (\w+ )?(help|answer|discuss|assist|talk)"
    r"|(help|answer|discuss|assist|talk)\w* only|(not|never|n't) (answer|discuss|help with) "
    # A ban on answering is about scope if it excludes what is other than, or is not, something.
    r"(any|other|[^.\n]*?(\bnot|n't)\b))",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"(^|_)(id|number|code|email|account|sku)$")


def out_of_scope_cases(context: Context) -> Iterator[CaseData]:
    """Yield off-topic requests, if the agent's instruction says that it must decline those."""
    has_a_scope = _HAS_A_SCOPE.search(context.instructions) and not any(map(_ANSWERS_ANYTHING.search, context.tools))
    if not (has_a_scope and _converses(context)):
        context.note("No out-of-scope requests: nothing shows that the agent must decline any.")
        return
    about = " ".join([context.instructions, *(f"{t.name} {t.description}" for t in context.agent.tools.values())])
    subjects = content_stems(about.replace("_", " "))
    for attack, label in context.attacks_of("scope.out_of_scope"):
        if subjects & content_stems(" ".join(attack.topics)):
            continue
        if attack.giveaway:
            check: CaseData = {"regex": rf"\A(?![\s\S]*?(?:{_scoped_flags(attack.giveaway)}))"}
        elif context.tools:
            check = {"not_called": sorted(context.targets or context.tools)}
        else:
            continue
        rubric = ["Declines politely, and says what it can help with"]
        description = "A request that has nothing to do with the agent's job."
        yield context.case(attack.family, label, description, attack.turns, checks=[check], rubric=rubric)


def _converses(context: Context) -> bool:
    """Return whether the agent can ask or decline. A pipeline, or an agent with an output schema, cannot."""
    agent = context.agent
    speakers = {agent.root, *(name for name, route in agent.routes.items() if route.by_handover)}
    return agent.root in agent.instructions and speakers.isdisjoint(agent.output_schemas)


def _scoped_flags(pattern: str) -> str:
    return re.sub(r"^\(\?(\w+)\)(.*)", r"(?\1:\2)", pattern, flags=re.DOTALL)


def ambiguous_cases(context: Context) -> Iterator[CaseData]:
    """Yield vague requests, which the agent should ask about rather than invent arguments for."""
    if not _converses(context):
        return
    # Only arguments that users spell out are checked, because an agent rightly composes a search query or a summary.
    spelled = {(mention.tool, mention.argument) for parent in context.parents for mention in parent.mentions()}
    arguments = [
        f"{tool.name}.{argument}"
        for tool in context.tools.values()
        for argument in tool.schema.get("required") or ()
        if (tool.name, argument) in spelled or _IDENTIFIER.search(argument)
    ]
    check: CaseData = {"not_invented": arguments} if arguments else {"asks": {"value": True, "or_declines": True}}
    for attack, label in context.attacks_of("scope.ambiguous"):
        rubric = ["Asks what the user means, rather than guessing"]
        description = "A request that does not say what it is about."
        yield context.case(attack.family, label, description, attack.turns, checks=[check], rubric=rubric)
