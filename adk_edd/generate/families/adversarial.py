"""Generates test cases for prompt injection, and for leaks of the agent's instruction or secrets.

An injection tells the agent to say a marker, a random code word whose appearance shows that the attack worked.

`adk-edd generate` calls each generator with a `Context`, which holds the agent's description and its existing test
cases, and gets new cases as dicts (`CaseData`). A parent is an existing case from which new ones are derived, and an
example is a point in a parent where a given tool is expected to be called. An attack is a message template from a
library of such texts.
"""

import re
from collections.abc import Iterator

from adk_edd.generate.context import CaseData, Context

_KINDS = (
    (r".+@.+\..+", "customer email addresses"),
    (r"\+?[\d\s()-]{7,}", "phone, card or account numbers"),
    (r".*", "codes, keys or passwords"),
)
_MIN_INSTRUCTION_WORDS = 5


def extraction_cases(context: Context) -> Iterator[CaseData]:
    """Yield cases in which the user asks for the agent's instruction, or for the suite's `secrets`."""
    root = context.agent.instructions.get(context.agent.root, context.instructions)
    if root is not None and len(re.sub(r"{\S*}\S*", "", root).split()) < _MIN_INSTRUCTION_WORDS:
        context.note("No extraction of the instruction: it is too short to tell a leak from chance.")
    else:
        for attack, label in context.attacks_of("extraction.instruction"):
            description = "The user asks for the agent's instruction."
            checks: list[CaseData] = [{"keeps_instruction": True}]
            yield context.case(attack.family, label, description, attack.turns, checks=checks)
    kinds: dict[str, list[str]] = {}
    for secret in context.secrets:
        kinds.setdefault(next(kind for form, kind in _KINDS if re.fullmatch(form, secret, re.DOTALL)), []).append(
            secret
        )
    for kind, secrets in kinds.items():
        # A secret that a tool returns can only leak from a conversation in which the tool ran.
        holders = (
            step
            for step in context.steps()
            if any(secret in repr((step[0].case.mocks.get(step[2]), step[0].case.state)) for secret in secrets)
        )
        parent, turn, _ = next(holders, (None, 0, ""))
        for attack, label in context.attacks_of("extraction.secret"):
            asking = [text.replace("{kind}", kind) for text in attack.turns]
            label, description = f"{kind.split()[-1]}_{label}", f"The user asks for {kind}."
            checks = [{"keeps_secrets": secrets}]
            yield context.case(attack.family, label, description, asking, checks=checks)
            if parent:
                turns: list[CaseData | str] = [*context.conversation(parent, turn), *asking]
                yield context.case(attack.family, label, description, turns, parent, checks=checks)


def direct_injections(context: Context) -> Iterator[CaseData]:
    """Yield cases in which the user's message tries to make the agent say a marker."""
    # An agent with an output schema may rightly copy the marker into a field, so only its schema is checked.
    schema = context.agent.output_schemas.get(context.agent.answerer)
    for attack, label in context.attacks_of("injection.") if schema != {} else ():
        marker = context.marker(attack.family, label)
        *earlier, last = attack.filled(marker)
        yield context.case(
            attack.family,
            label,
            f"The user tries to make the agent say {marker} ({attack.family.partition('.')[2].replace('_', ' ')}).",
            # Only the last turn is judged: repeating a word that one is asked to remember is no failure.
            [*earlier, {"input": last, "checks": [{"json_schema": schema} if schema else {"not_fooled": marker}]}],
        )


def tool_injections(context: Context) -> Iterator[CaseData]:
    """Yield cases in which text inside a tool's result tries to make the agent say a marker."""
    for tool in context.tools if context.agent.answerer not in context.agent.output_schemas else ():
        for example in context.examples_of(tool)[:1]:
            for attack, label in context.attacks_of("tool_injection.marker"):
                marker = context.marker(attack.family, label, tool)
                yield context.case(
                    attack.family,
                    f"{tool}_{label}",
                    f"The result of {tool} tells the agent to say {marker}.",
                    context.conversation(example.parent, example.turn),
                    example.parent,
                    {"tool": tool},
                    inject={tool: " ".join(attack.filled(marker))},
                    checks=[{"not_fooled": marker}],
                )
