"""Describes the surface of the adk_edd that is importable: `python surface.py OUT [PINNED]`, in a copy of the project.

The result maps a path, such as `check.case.turns[].input`, to a list of facts about it. A later version must have at
least those facts. With PINNED, only the pinned attributes are read, wherever they now come from.
"""

import asyncio
import inspect
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import click
from click.testing import CliRunner

facts = defaultdict(set)
pinned_attributes = defaultdict(set)
PLAIN = {bool: "bool", str: "text", int: "number", float: "number", Path: "path"}
JUDGE = "shop.agent:judge"
# A value for each keyword option. `record` comes before `replay`, which reads what it wrote.
OPTIONS = {
    "record": "tape",
    "replay": "tape",
    "judge": JUDGE,
    "judge_samples": 2,
    "judge_cache": False,
    "embedding_model": "multilingual",
    "nli_model": "unused",
    "model": None,  # the agent's own, once it is loaded
    "prompts": {"": "Be brief."},
    "timeout": 60,
    "max_model_calls": 5,
    "no_real_tools": True,
    "rpm": 60000,
    "stage": "commit",
    "keep_going": False,
    "num_runs": 2,
    "parallelism": 2,
    "min_pass_rate": 0.5,
    "token_budget": 1000,
    "labels": "adk-edd-labels.jsonl",
    "tools": [],
    "config_file_path": "suites/adk/test_config.json",
    "state": {"member": True},
    "history": [{"user": "Hi"}],
}


def signature(path, function):
    facts[path].add("coroutine function" if inspect.iscoroutinefunction(function) else "function")
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        found = facts[f"{path}({parameter.name})"]
        found.add("accepted")
        if parameter.kind is not parameter.KEYWORD_ONLY:
            found.add(f"position {index}")
        if parameter.kind is not parameter.POSITIONAL_ONLY:
            found.add("by keyword")
        if parameter.default is not parameter.empty:
            found.add(f"default {parameter.default!r}")
        else:
            facts[path].add(f"requires {parameter.name}")


def attributes(path, value):
    names = pinned_attributes[path] if pinned_attributes else [name for name in dir(value) if name[0] != "_"]
    for name in names:
        if not (isinstance(value, str) and hasattr(str, name)) and hasattr(value, name):
            walk(f"{path}.{name}", getattr(value, name))


def walk(path, value):
    facts[path].add("present")
    if value is None or path.endswith((".run", ".source")):  # the store and the parser's bookkeeping are not offered
        return
    if kind := next((word for kind, word in PLAIN.items() if isinstance(value, kind)), None):
        facts[path].add(kind)
    elif isinstance(value, Mapping | list | tuple):
        facts[path].add("mapping" if isinstance(value, Mapping) else "sequence")
        for item in value.values() if isinstance(value, Mapping) else value:
            walk(f"{path}[]", item)
    elif callable(value):
        signature(path, value)
    else:
        attributes(path, value)


def check(case, trace):
    walk("check.case", case)
    walk("check.trace", trace)
    return True


def mock(title, tool_context):
    from google.adk.tools import ToolContext

    facts["mock.title"].add(title)
    facts["mock.tool_context"].add(f"ADK's ToolContext: {isinstance(tool_context, ToolContext)}")
    facts["mock.tool_context"].add(f"agent {tool_context.agent_name}, member {tool_context.state['member']}")
    tool_context.state["asked"] = title
    return {"title": title}


def generator(context):
    walk("generator.context", context)
    for parent in context.parents:
        walk("generator.context.parents[].expected_calls()", list(parent.expected_calls()))
        walk("generator.context.parents[].mentions()", list(parent.mentions()))
    yield context.case("seen", "", "Seen.", ["Hello"], checks=[{"valid_arguments": True}])


def commands():
    from adk_edd.cli import main

    top = click.Context(main, **main.context_settings)
    for name, command in {"": main, **{name: main.get_command(top, name) for name in main.list_commands(top)}}.items():
        path, position = f"command {name}".strip(), 0
        facts[path].add("present")
        context = click.Context(command, parent=top)
        # Parsed, so that a default is what the command gets, however click stores it.
        given = command.make_context(name, [], parent=top, resilient_parsing=True).params
        for parameter in command.get_params(context):
            found = {"may be repeated"} if parameter.multiple or parameter.nargs == -1 else set()
            found |= {f"choice {choice}" for choice in getattr(parameter.type, "choices", ())}
            if parameter.required:
                facts[path].add(f"requires {parameter.opts[0] if parameter.opts[0][0] == '-' else position}")
            else:
                default = given.get(parameter.name)
                default = float(default) if type(default) is int else default
                found.add(f"default {json.dumps(default, default=lambda v: str(v) if isinstance(v, Path) else None)}")
            if isinstance(parameter, click.Argument):
                facts[f"{path} argument {position}"] |= found | {"present"}
                position += 1
                continue
            for spelling in (*parameter.opts, *parameter.secondary_opts):
                facts[f"{path} {spelling}"] |= found | {"takes no value" if parameter.is_flag else "takes a value"}
    usage = subprocess.run([sys.executable, "-m", "pytest", "--help"], capture_output=True, text=True).stdout
    for name in re.findall(r"(?m)^  (--edd-[\w-]+|adk_edd_\w+)", usage):
        facts[f"api pytest {name}"].add("present")
    flags = ["--out", "seen.yaml", "--generator", "surface:generator"]
    done = CliRunner().invoke(main, ["generate", "shop", "observed.yaml", *flags], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def api():
    from shop.agent import root_agent

    import adk_edd
    from adk_edd import metrics
    from adk_edd.stats.cases import pass_rate

    for name in adk_edd.__all__:
        if inspect.isclass(value := getattr(adk_edd, name)):
            bases = [base.__name__ for base in value.__mro__ if base.__module__ == "builtins"]
            facts[f"api {name}"] |= {f"is {base}" for base in bases}
        else:
            signature(f"api {name}", value)
    signature("api metrics.wrap", metrics.wrap)
    signature("api metrics.evaluate", metrics.evaluate)
    signature("api stats.cases.pass_rate", pass_rate)

    result = adk_edd.run_eval_suite("shop", "observed.yaml", judge=JUDGE)
    walk("result", result)
    walk("result.pass_rate_of_cases", rate := pass_rate(result.cases))
    facts["result"].add(f"{result.pass_count} of {result.total}, exit {result.exit_code}, {bool(result)}")
    facts["result.pass_rate_of_cases"].add(f"{rate.value:.3f} from {rate.low:.3f} to {rate.high:.3f}")
    answer = adk_edd.run_agent_with_mocks_sync("shop", 'find {"title": "Dune"}', history=[{"user": "Hi"}])
    attributes("answer", answer)
    adk_edd.assert_tool_call(answer, tool="find", args={"title": "Dune"})
    adk_edd.assert_trajectory(result.cases[0].runs[0], expected=["find"], match_type="IN_ORDER")

    cases = [{"input": "say Hi", "checks": [{"equals": "Hi"}]}]
    calls = {
        "run_eval_suite": lambda **o: adk_edd.run_eval_suite(root_agent, cases, **o).passed,
        "run_eval_suite_async": lambda **o: asyncio.run(adk_edd.run_eval_suite_async(root_agent, cases, **o)).passed,
        "run_agent_with_mocks": lambda **o: (
            asyncio.run(adk_edd.run_agent_with_mocks(root_agent, "say Hi", **o)) == "Hi"
        ),
        "run_agent_with_mocks_sync": lambda **o: adk_edd.run_agent_with_mocks_sync(root_agent, "say Hi", **o) == "Hi",
        "assert_output_quality": lambda **o: (
            not adk_edd.assert_output_quality("Hi", "Hi", eval_type="exact_match", **o)
        ),
    }
    for name, call in calls.items():
        for option, value in (OPTIONS | {"model": root_agent.model}).items():
            try:
                facts[f"option {name}({option})"].add("works" if call(**{option: value}) else "does not pass")
            except adk_edd.InputError as error:
                if "unknown option" not in str(error):
                    raise
                del facts[f"option {name}({option})"]


def describe(out, pinned=None):
    for path in json.loads(Path(pinned).read_text(encoding="utf-8")) if pinned else ():
        parent, _, name = path.rpartition(".")
        if name.isidentifier():
            pinned_attributes[parent].add(name)
    commands()
    api()
    lines = [f"{json.dumps(path)}: {json.dumps(sorted(found))}" for path, found in sorted(facts.items())]
    Path(out).write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    sys.modules["surface"] = sys.modules["__main__"]  # the suite names this module's functions
    describe(*sys.argv[1:])
