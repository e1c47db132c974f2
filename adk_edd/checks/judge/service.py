"""Sending questions to the judge model, with retries, and caching its replies on disk.

The judge is a language model that scores an agent's conversation (a `Trace`) against written criteria. A `Request`
holds the options of the run. A recording holds the model replies and tool results that `--record` saved, so that
`--replay` can run without them. `CannotJudge` means that no verdict could be reached, which is not the agent's fault.
"""

import asyncio
import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from adk_edd.checks.base import Services
from adk_edd.checks.judge import prompt as prompts
from adk_edd.checks.judge.prompt import Criterion, JudgeScore, read_reply, reply_schema
from adk_edd.migrations.recordings import earlier_judge_prompt, earlier_judged_traces
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Request
from adk_edd.model.run import JudgeInfo
from adk_edd.model.trace import Trace, Usage
from adk_edd.support import recording
from adk_edd.support.errors import CannotJudge, InputError
from adk_edd.support.files import HOME
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.privacy.private_values import mask_independent_key, restored

# This is the error message for a check that needs a judge when none is set.
NO_JUDGE = (
    "a rubric needs a judge, and so does `grounded`, and none is set. Pass --judge MODEL (or set `judge` in "
    "[tool.adk-edd]), or use --stage commit to leave them out."
)


@dataclass(slots=True)
class Assessment:
    """The judge's ratings of one conversation, and what they cost."""

    ratings: list[JudgeScore] = field(default_factory=list)
    versions: set[str] = field(default_factory=set)  # These versions of the model answered.
    usage: Usage = field(default_factory=Usage)
    problem: str | None = None  # If there are no ratings, this says why.


@dataclass(frozen=True, slots=True)
class QuestionForm:
    """One kind of question to the judge: its system instruction, the schema of a reply, and the reply's parser."""

    instruction: str
    schema: type[BaseModel]
    read: Callable[[str], dict[str, Any]]  # It raises ValueError with what is wrong.


def with_default_judge(request: Request, profile: AgentProfile | None) -> Request:
    """Return the request with the agent's own model as its judge, if the stage asks a judge and none was given."""
    if request.judge is not None or request.stage == "commit" or profile is None or profile.own_model is None:
        return request
    return request.with_options(judge=profile.own_model, judge_is_the_agent=True)


def judge_of(services: Services) -> "Judge":
    """Return the run's judge, which is created on first use. Raises `InputError` if no judge is set."""
    if not isinstance(services.judge, Judge):
        services.judge = Judge(services.request)
    return services.judge


def _ratings(count: int) -> QuestionForm:
    def read(text: str) -> dict[str, Any]:
        return {prompts.criterion_id(n): rating.model_dump() for n, rating in enumerate(read_reply(text, count))}

    return QuestionForm(prompts.INSTRUCTION, reply_schema(count), read)


class Judge:
    """The judge model of one run. Its replies are cached, recorded and replayed by a hash of the prompt."""

    def __init__(self, request: Request) -> None:
        from adk_edd.adk.providers.judge_model import JudgeModel

        if request.judge is None:
            raise InputError(NO_JUDGE)
        self._model = JudgeModel(
            request.judge,
            offline=bool(request.replay),
            rpm=request.rpm,
            temperature=request.judge_temperature,
            max_output_tokens=request.max_output_tokens,
        )
        self._temperature = request.judge_temperature
        self.info = JudgeInfo(self._model.name, prompts.VERSION, self._model.scripted)
        self.info.is_the_agent = request.judge_is_the_agent
        self._replaying = bool(request.replay)
        self._folders = [folder / "_judge" for folder in (request.record, request.replay) if folder]
        if request.judge_cache and not request.replay:
            self._folders.append((HOME / "judge").absolute())
        self._asking: dict[str, asyncio.Lock] = {}
        self.exam_results: dict[int, Any] = {}  # This holds the judge's results in each exam so far.
        self._redact = Redactor(strict=True)

    async def assess(self, trace: Trace, criteria: Sequence[Criterion], samples: int = 1) -> Assessment:
        """Rate a conversation against the criteria. A failure is returned in `problem`, and is not raised."""
        assessment = Assessment()
        try:
            variants = [
                [await self.ask(prompt, _ratings(len(criteria)), n, assessment) for n in range(samples)]
                for prompt in prompts.write_prompts(trace, criteria)
            ]
        except CannotJudge as cause:
            for earlier in earlier_judged_traces(trace) if self._replaying else ():
                return await self.assess(earlier, criteria, samples)
            assessment.problem = str(cause)
            return assessment
        for key in map(prompts.criterion_id, range(len(criteria))):
            ranked = [
                sorted((JudgeScore(**sample[key]) for sample in variant), key=lambda r: r.score) for variant in variants
            ]
            # Take the lower median of the samples, and then the lowest over the prompts.
            assessment.ratings.append(min((r[(samples - 1) // 2] for r in ranked), key=lambda r: r.score))
        return assessment

    async def ask(self, prompt: str, form: QuestionForm, number: int, assessment: Assessment) -> dict[str, Any]:
        """Return one parsed reply, from the cache if possible, and add its cost and model version to `assessment`.

        `number` tells the samples of one prompt apart.
        """
        prompt, as_released = self._redact(prompt), earlier_judge_prompt(prompt)
        # The judge reads a card number, but a replay may have only its mask. An older recording has the plain key.
        key, plain_key = (
            hashlib.sha256(json.dumps([self._model.identity, prompts.VERSION, text, number]).encode()).hexdigest()
            for text in (_as_a_key(prompt), as_released)
        )
        name, names = f"{key[:32]}.json", dict.fromkeys(f"{hashed[:32]}.json" for hashed in (key, plain_key))
        async with self._asking.setdefault(key, asyncio.Lock()):  # Identical traces share one verdict.
            remembered = filter(
                None, (_load_cached(folder / candidate, form) for folder in self._folders for candidate in names)
            )
            stored = next(filter(self._is_at_our_temperature, remembered), None)
            if stored is None and self._replaying:
                raise CannotJudge(
                    f"not in the recording: the judge, the rubric or the trace changed. {recording.RECORD_AGAIN}"
                )
            stored = stored or await self._ask(prompt, form, assessment.usage)
            for path in (folder / name for folder in self._folders if not self._replaying):
                with contextlib.suppress(InputError):  # The verdict is valid even if it cannot be cached.
                    recording.save(path, stored)
        self._asking.pop(key, None)
        assessment.versions.add(stored["model_version"])
        return form.read(json.dumps(restored(stored["reply"], None, prompt), ensure_ascii=False))

    def _is_at_our_temperature(self, stored: dict[str, Any]) -> bool:
        """Return whether a stored reply may be used. A replay with no temperature accepts that of its recording."""
        return stored.get("temperature") == self._temperature or (self._replaying and self._temperature is None)

    async def _ask(self, prompt: str, form: QuestionForm, usage: Usage) -> dict[str, Any]:
        problem = ""
        for _ in range(2):
            asked = prompt + (prompts.RETRY.format(problem=problem) if problem else "")
            reply = await self._model.ask(form.instruction, asked, form.schema)
            usage.add(reply.usage)
            try:
                if reply.blocked:
                    raise ValueError(f"it was blocked or cut short ({reply.blocked})")
                data = form.read(reply.text)
            except ValueError as error:
                problem = str(error)
                continue
            chosen = {} if self._temperature is None else {"temperature": self._temperature}
            return {"model_version": reply.version, **chosen, "reply": data}
        way_out = ". For a judge given as NAME@URL, raise --max-output-tokens." if reply.blocked == "MAX_TOKENS" else ""
        raise CannotJudge(f"the judge's reply could not be used, twice: {problem}{way_out}")


def _as_a_key(prompt: str) -> str:
    """Return the prompt without its private values, and without the hash of its transcript, which depends on them."""
    masked = mask_independent_key(prompt)
    return prompt if masked == prompt else re.sub(r"TRANSCRIPT-[0-9a-f]{8}", "TRANSCRIPT", masked)


def _load_cached(path: Path, form: QuestionForm) -> dict[str, Any] | None:
    try:
        stored = recording.load(path) or {}
        form.read(json.dumps(stored["reply"], ensure_ascii=False))
        return stored if stored["model_version"] else None
    except (InputError, ValueError, KeyError):
        return None
