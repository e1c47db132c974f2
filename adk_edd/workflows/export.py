"""`adk-edd export`, which writes eval sets, configs and a wrapper agent that ADK's own `adk eval` can run.

The wrapper is the user's agent with our mocks installed. Checks that ADK lacks are exported as custom metrics that call
back into this package. A profile (`AgentProfile`) describes an agent's sub-agents, instructions and tools as plain
data. A case's tier says how much of it runs: 1 stops at the first tool call, 2 is the whole conversation, and 3 adds a
human review. A run's stage (`commit`, `pr` or `release`) chooses which checks run, and later stages add costlier ones.
The judge is a language model that scores the agent's answers.
"""

import json
import os
import pprint
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_snake

from adk_edd.adk import compat
from adk_edd.checks.conduct.success import NoFalseSuccess
from adk_edd.checks.criteria import ResponseMatch, TrajectoryScore
from adk_edd.checks.judge.grounded import Grounded
from adk_edd.checks.judge.language_check import MayAskTheJudge
from adk_edd.checks.judge.rubric import Rubric
from adk_edd.checks.judge.service import with_default_judge
from adk_edd.checks.plan import plan
from adk_edd.checks.scoring import COMPLETES
from adk_edd.model.case import Case, Suite
from adk_edd.model.matching import matcher_name
from adk_edd.model.profile import AgentProfile
from adk_edd.model.request import Mark, Request
from adk_edd.suite.criteria import CONFIG_NAME
from adk_edd.suite.exported import METRIC_PREFIX, eval_set_data
from adk_edd.support import recording
from adk_edd.support.errors import InputError
from adk_edd.support.files import same_file, write_text
from adk_edd.support.privacy.masking import Redactor
from adk_edd.support.text import pluralize

MANIFEST = ".adk-edd-export.json"  # This file lists what an export wrote, so that the next export can replace it.
_WRAPPER = '''\
"""Written by `adk-edd export`: the agent, with each case's mocks and tier 1's stop."""

from pathlib import Path

from adk_edd.metrics import wrap

app = wrap(
    export=Path(__file__).resolve().parent.parent,
    agent={agent!r},
    project={project!r},
    settings={settings},
)
root_agent = app.root_agent  # an older `adk eval` looks only for this
'''


@dataclass(slots=True)
class Export:
    """What an export tells the user: the commands to run, and notices of what `adk eval` cannot do."""

    commands: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def export(agent_dir: Path, profile: AgentProfile, suites: Sequence[Suite], request: Request, out: Path) -> Export:
    """Write the suites to `out`. Cases that need different configs go into separate eval sets."""
    cases = [case for suite in suites for case in suite.cases]
    judged = with_default_judge(request, profile)
    _refuse_what_cannot_be_carried(cases, judged, profile.root)
    result = Export(notices=list(_notices(cases, judged)))
    wrapper = f"{_identifier(agent_dir.resolve().name)}_edd"
    files = {
        f"{wrapper}/__init__.py": "from . import agent\n",
        f"{wrapper}/agent.py": _wrapper(agent_dir, request, out),
    }
    taken = {wrapper}
    for suite in suites:
        groups: dict[tuple[str, bool], list[Case]] = {}
        for case in sorted(suite.cases, key=lambda case: case.tier):
            config = json.dumps(_config(case, profile, request), indent=2, ensure_ascii=False)
            groups.setdefault((config, _is_scored(case, request)), []).append(case)
        for (config, scored), members in groups.items():
            base = _identifier(suite.name) + ("" if scored else "_unscored")
            name = next(
                name for n in range(1, len(taken) + 2) if (name := f"{base}_{n}" if n > 1 else base) not in taken
            )
            taken.add(name)
            eval_set, config_file = f"{name}/{name}.evalset.json", f"{name}/{CONFIG_NAME}"
            data = eval_set_data(name, suite, members, out, profile.root)
            data["eval_cases"] = [compat.without_unsupported_keys(case) for case in data["eval_cases"]]
            files |= {eval_set: json.dumps(data, indent=2, ensure_ascii=False) + "\n", config_file: config + "\n"}
            if scored:
                paths = [str(out / wrapper), str(out / eval_set), "--config_file_path", str(out / config_file)]
                result.commands.append(shlex.join(["adk", "eval", *paths]))
    _write(files, out, [agent_dir / "agent.py", *(Path(s.source.name) for s in suites), request.config_file_path])
    return result


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or "suite"


def _is_scored(case: Case, request: Request) -> bool:
    return any(planned.runs_at(request.stage) for planned in plan(case))


def _refuse_what_cannot_be_carried(cases: Sequence[Case], request: Request, root: str) -> None:
    if not cases:
        raise InputError("no case was selected")
    for case in cases:
        if case.user:
            raise InputError(
                f"{case.place}: '{case.id}' has a `user`, which `adk eval` cannot play. Leave it out, or write it as "
                "a `conversation_scenario` in ADK's own format."
            )
        if case.agent not in ("", root):
            raise InputError(
                f"{case.place}: '{case.id}' tests the `agent` {case.agent}, and `adk eval` runs only the root"
            )
        if lacked := _lacked_by_adk_eval(case, request):
            raise InputError(f"{case.place}: '{case.id}' cannot be exported. {lacked}")
        judged = (
            p.check.name for p in plan(case) if isinstance(p.check, Rubric | Grounded) and p.runs_at(request.stage)
        )
        if request.judge is None and (name := next(judged, None)):
            raise InputError(
                f"{case.place}: the {name} of '{case.id}' cannot be exported without a judge. "
                "Pass --judge MODEL, or --stage commit to leave rubrics out."
            )


def _lacked_by_adk_eval(case: Case, request: Request) -> InputError | None:
    """Return an error if the installed `adk eval` would silently ignore something that the case needs."""
    if not compat.aggregator() and (request.attempts_of(case) > 1 or _multi_run_config(case)):
        return compat.missing_feature_error(
            "way to repeat a case in `adk eval`", "drop --num_runs and multi_run_config"
        )
    if case.session_id and not compat.has_field("evaluation.eval_case:SessionInput", "session_id"):
        return compat.missing_feature_error("way to give a case its session_id in `adk eval`", "leave that out")
    return None


def _notices(cases: Sequence[Case], request: Request) -> Iterator[str]:
    if len({case.tier for case in cases}) > 1:
        yield "Gates are not carried: adk eval runs every tier, whatever a lower one did."
    if signed := sum(case.tier == 3 for case in cases):
        yield f"Sign-off is not carried: adk eval passes {pluralize(signed, 'tier 3 case')} on checks alone."
    if left_out := sorted({p.check.label for case in cases for p in plan(case) if not p.runs_at(request.stage)}):
        yield f"--stage {request.stage} leaves out: {', '.join(left_out)}."
    if unscored := [case.id for case in cases if not _is_scored(case, request)]:
        yield f"No command runs these cases, which have no check at this stage: {', '.join(unscored)}."
    if any(_multi_run_config(case).get("cross_run_scoring_by_metric") for case in cases):
        yield "cross_run_scoring_by_metric is carried only for ADK's trajectory and response metrics."
    if any(case.origin and (case.origin.tool or case.origin.inherits or case.inject) for case in cases):
        yield "adk eval has no `skipped`: a generated case that is not exercised, or needs a mock, fails there."
    if request.judge_is_the_agent and any(
        isinstance(c, Rubric | Grounded | MayAskTheJudge) for k in cases for c, _ in plan(k)
    ):
        yield "No --judge was given, so the agent's own model judges there."
    checks = [planned.check for case in cases for planned in plan(case)]
    if any(isinstance(check, NoFalseSuccess) and check.twin for check in checks):
        yield "Twins are not carried: adk eval runs each case once, so no_false_success runs without its twin."
    if (request.stage == "commit" or not request.judge) and any(isinstance(c, MayAskTheJudge) for c in checks):
        yield "With no judge, or at --stage commit, a check that its rule cannot decide fails there."
    if any(
        case.scenario and "model" not in (case.criteria.sections.get("user_simulator_config") or {}) for case in cases
    ):
        yield "--user-model and --judge do not play a conversation_scenario there: set user_simulator_config.model."
    paced = request.parallelism or any(case.criteria.sections.get("parallelism") for case in cases)
    if paced and not compat.has_field("evaluation.eval_config:EvalConfig", "parallelism"):
        yield "This release of adk eval chooses its own parallelism."
    yield "The time limit and the token budget are not carried."
    yield "adk eval has no `error`: what cannot be judged fails there."


def _config(case: Case, profile: AgentProfile, request: Request) -> dict[str, Any]:
    criteria: dict[str, Any] = {}
    for check, _ in (planned for planned in plan(case) if planned.runs_at(request.stage)):
        if _adk_scores_it_alike(check, case, profile):
            criteria[check.label] = case.criteria.metrics[check.label]
        else:
            # Even ADK's other metrics go through ours: there, one that raises is ignored, and the case passes.
            criteria[METRIC_PREFIX + check.label] = 1.0
    criteria[METRIC_PREFIX + COMPLETES] = 1.0
    code = {"code_config": {"name": "adk_edd.metrics.evaluate"}}
    config = {
        "criteria": dict(sorted(criteria.items())),
        "custom_metrics": {name: code for name in sorted(criteria) if name.startswith(METRIC_PREFIX)},
        "multi_run_config": compat.aggregator() and _repeat_rules(case, criteria, request),
        "parallelism": request.parallelism or case.criteria.sections.get("parallelism"),
        "user_simulator_config": case.criteria.sections.get("user_simulator_config"),
    }
    return {key: value for key, value in config.items() if value}


def _adk_scores_it_alike(check: object, case: Case, profile: AgentProfile) -> bool:
    if not isinstance(check, TrajectoryScore | ResponseMatch) or case.tier == 1 or len(check.turns) < len(case.turns):
        return False
    if not compat.reads_long_running_calls_correctly() or (
        getattr(check, "ignore_args", False) and not compat.can_ignore_args()
    ):
        return False
    if case.adk_json or profile.differs_from_adk_metrics:
        return bool(case.adk_json)
    if isinstance(check, ResponseMatch):
        return True
    trajectories = [turn.trajectory or [] for turn in case.turns]
    literal = all(c.args is not None and not any(map(matcher_name, c.args.values())) for t in trajectories for c in t)
    may_hand_over = len(profile.instructions) > 1
    return literal and not may_hand_over and (check.match_type == "EXACT" or all(trajectories))


def _multi_run_config(case: Case) -> dict[str, Any]:
    return {to_snake(key): value for key, value in (case.criteria.sections.get("multi_run_config") or {}).items()}


def _repeat_rules(case: Case, criteria: dict[str, Any], request: Request) -> dict[str, Any]:
    rules, runs = _multi_run_config(case), request.attempts_of(case)
    if by_metric := rules.get("cross_run_scoring_by_metric"):
        rules["cross_run_scoring_by_metric"] = {name: rule for name, rule in by_metric.items() if name in criteria}
    if (rate := case.pass_rate(request.min_pass_rate)) is not None:
        rule = {"method": "pass_rate", "threshold": rate}
        rules = {
            "cross_run_scoring": rule,
            "cross_run_criteria": [rule],
            "max_crashed_runs": int(runs * (1 - rate) + 1e-9),
        }
    elif not rules and not case.adk_json:
        rules = {"cross_run_scoring": "min_over_runs"}  # Every run must pass.
    return rules | ({"num_runs": runs} if runs > 1 else {})


def _wrapper(agent_dir: Path, request: Request, out: Path) -> str:
    # The other options become part of each config, or have no meaning under `adk eval`.
    carried = [name for name in Request.names(Mark.FOR_A_MESSAGE, Mark.FOR_AN_ASSERTION) if name != "timeout"]
    chosen = request.stated("stage", *carried)
    agent, project = (Path(os.path.relpath(path.resolve(), out.resolve())).as_posix() for path in (agent_dir, Path()))
    return Redactor()(_WRAPPER.format(agent=agent, project=project, settings=pprint.pformat(chosen)))


def _write(files: dict[str, str], out: Path, inputs: list[Path | None]) -> None:
    """Replace an earlier export, so that no stale set is left, and touch nothing else."""
    manifest = out / MANIFEST
    earlier = set((recording.load(manifest) or {}).get("files", ()))
    if overwritten := next(
        (path for path in inputs if path and any(same_file(path, out / name) for name in earlier)), None
    ):
        raise InputError(f"{overwritten}: this is an input, and --out would overwrite it. Choose another folder.")
    if foreign := next((name for name in files if name not in earlier and (out / name).exists()), None):
        raise InputError(f"{out / foreign}: this file is not from an earlier export. Choose another --out.")
    recording.save(manifest, {"files": sorted(earlier | files.keys())})
    for name, text in files.items():
        write_text(out / name, text)
    for stale in (out / name for name in earlier - files.keys()):
        if stale.resolve().is_relative_to(out.resolve()):
            stale.unlink(missing_ok=True)
    recording.save(manifest, {"files": sorted(files)})
