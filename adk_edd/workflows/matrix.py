"""`adk-edd matrix`, which runs one suite with each combination of models and prompts, as separate stored runs.

A variant is one combination of model and prompt that the agent is run with. A `Cell` is a variant as the user named it,
and its `Variant` holds the options that differ for it. A `Request` holds the options of the run. A recording holds the
model replies and tool results that `--record` saved, so that `--replay` can run without them.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from adk_edd.checks.plan import expected_calls
from adk_edd.model.case import Case, Suite
from adk_edd.model.request import Request
from adk_edd.model.run import Run
from adk_edd.runner.defaults import with_prompts
from adk_edd.runner.run import Listener
from adk_edd.runner.runs import first_record, journals
from adk_edd.suite.native import slug
from adk_edd.support.data import digest
from adk_edd.support.errors import InputError
from adk_edd.support.text import pluralize
from adk_edd.workflows.trials import Budget, Journalling, Variant, open_trials

OWN = "own"  # Given as a model or a prompt, this word means the agent's own.
_MOST_VARIANTS = 100


@dataclass(frozen=True, slots=True)
class Cell:
    """One variant of the matrix. None is the agent's own model or prompt."""

    model: str | None
    prompt: str | None
    variant: Variant
    key: str  # A resumed matrix finds the cell's run by this key.


def cells_of(
    base: Request, agent_dir: Path, models: Sequence[str], prompts: Sequence[str], prices: Sequence[str]
) -> list[Cell]:
    """Return every combination: each prompt on the first model, then on the second, and so on."""
    models, prompts = models or [OWN], prompts or [OWN]
    if not 2 <= len(models) * len(prompts) <= _MOST_VARIANTS:
        raise InputError(
            f"a matrix has from 2 to {_MOST_VARIANTS} variants: repeat --model or --prompt. `{OWN}` is the agent's own."
        )
    if len(prices) not in (0, 1, len(models)):
        raise InputError(
            f"give --price once, or once for each of the {pluralize(len(models), 'model')}, in their order"
        )
    paid = [Request.of({"price": price}).price for price in prices] or [base.price]
    priced = zip(_folders(models), models, paid * (len(models) // len(paid)), strict=True)
    stems = Counter(Path(prompt).stem for prompt in set(prompts))
    names = [prompt if stems[Path(prompt).stem] > 1 else Path(prompt).stem for prompt in prompts]
    tried = zip(_folders(names), prompts, strict=True)
    cells: list[Cell] = []
    for (outer, model, price), (inner, prompt) in product(priced, tried):
        changes = {"model": base.model if model == OWN else model, "price": price, "keep_going": True}
        variant = Variant(changes | ({} if prompt == OWN else _prompt_options(base, prompt)), Path(outer, inner))
        duplicates = sum((cell.model or OWN, cell.prompt or OWN) == (model, prompt) for cell in cells)
        key = digest([model, prompt, duplicates, str(agent_dir.resolve())])
        cells.append(Cell(None if model == OWN else model, None if prompt == OWN else prompt, variant, key))
    return cells


def _folders(names: Sequence[str]) -> list[str]:
    """Return a recording subfolder for each name. A single name needs none."""
    seen: Counter[str] = Counter()
    folders = []
    for name in (slug(name.partition("@")[0]) for name in names):
        seen[name] += 1
        folders.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
    return folders if len(names) > 1 else [""]


def _prompt_options(request: Request, prompt: str) -> dict[str, Any]:
    agents = Request(prompt=(prompt,)).prompt_files.keys()
    others = (given for given in request.prompt if agents.isdisjoint(Request(prompt=(given,)).prompt_files))
    changed = with_prompts(request.with_options(prompt=(*others, prompt)))
    return {"prompt": changed.prompt, "prompts": changed.prompts}


def expected_model_calls(case: Case) -> int:
    """Estimate the model calls of one attempt: one for each turn, and one for each expected tool call."""
    turns = 2 * case.user.max_turns if case.user else max(len(case.turns), 1)
    return 1 if case.tier == 1 else turns + len(list(expected_calls(case)))


def cost_note(request: Request, cells: Sequence[Cell], cases: Sequence[Case]) -> str:
    """Return a sentence that estimates the model calls."""
    attempts = sum(map(request.attempts_of, cases))
    size = f"{pluralize(len(cells), 'variant')} of {pluralize(len(cases), 'case')}: {len(cells) * attempts:,} runs"
    if request.replay:
        return f"{size}, replayed with no model call."
    total = len(cells) * sum(request.attempts_of(case) * expected_model_calls(case) for case in cases)
    less = ", less what is finished already" if request.resume else ""
    return f"{size}, and about {pluralize(total, 'model call')} besides any judge's{less}."


async def run_matrix(
    request: Request,
    cells: Sequence[Cell],
    cases: Sequence[Case],
    suites: Sequence[Suite],
    agent_dir: Path,
    begin: Callable[[], None],
    progress_of: Callable[[int, Cell], AbstractContextManager[Listener]],
    finished: Callable[[Run], None],
) -> list[Run]:
    """Run each cell as a stored run. `begin` is called once every variant is known to be able to run."""
    stored = {info.variant for path in journals() if (info := first_record(path))} if request.resume else set()
    if request.resume and stored.isdisjoint(cell.key for cell in cells):
        raise InputError(f"there is no matrix of {agent_dir} with these variants to resume")
    runs = []
    async with open_trials(agent_dir, request) as trials:
        for cell in cells:
            await trials.validate(cases, cell.variant)
        begin()
        for number, cell in enumerate(cells, 1):
            variant = replace(cell.variant, changes={**cell.variant.changes, "resume": cell.key in stored})
            # Each variant has a budget of its own, so that the last one is not the only one to be cut short.
            budget = Budget(request.token_budget)
            with progress_of(number, cell) as listener:
                runs.append(await trials.run(cases, variant, budget, Journalling(cell.key, listener, suites)))
            finished(runs[-1])
    return runs
