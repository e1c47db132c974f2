"""Building click options from the fields of `Request`, and reading their defaults from `[tool.adk-edd]`.

`Request` holds all the options of a run, and each of its fields is tagged with `Mark` values that put it in groups. A
command takes whole groups, or single options by name.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from adk_edd.model.request import Flag, Mark, Request
from adk_edd.runner.defaults import by_flag, project_table, resolve_project_path, with_prompts
from adk_edd.support.errors import InputError
from adk_edd.support.node import Node

F = TypeVar("F", bound=Callable[..., Any])
Options = dict[str, Any]  # These are a command's parsed options by name.


class _Folder(click.Path):
    def __init__(self, *, or_url: bool = False) -> None:
        super().__init__(file_okay=False, path_type=Path)
        self._or_url = or_url

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """A URL stays text. As a path it would lose the `//` by which a login in it is masked."""
        if not (isinstance(value, str) and "://" in value):
            return super().convert(value, param, ctx)
        if not self._or_url:
            self.fail("this must be a folder. Only `eval` takes the URL of a served agent.", param, ctx)
        return value


FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER, FOLDER_OR_URL = _Folder(), _Folder(or_url=True)
POSITIVE = click.IntRange(min=1)
OUTPUTS = ("json_path", "junit", "csv", "html", "markdown")  # These options name the files of reports.
stored_labels_option = click.option(
    "--labels",
    # The file must exist, or a typing error would hide every rejection.
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The reviewers' labels.  [default: adk-edd-labels.jsonl]",
)


# Each heading of --help lists groups of options, and single options by name. A name wins over a group.
_HEADINGS: dict[str, tuple[Mark | str, ...]] = {
    "Which cases": (Mark.SELECTION, "keep_going"),
    "How they are scored": (Mark.SCORING,),
    "How the agent runs": (Mark.AGENT, "parallelism", "rpm", "max_output_tokens"),
    "The judge": (Mark.JUDGE,),
    "A served agent": (Mark.SERVED,),
    "Record and replay": (Mark.RECORDING,),
    "In CI": (Mark.BASELINE, "max_reruns", "shard"),
    "Reports": (Mark.OUTPUT, "markdown"),
}


class GroupedCommand(click.Command):
    """A command whose --help lists its options under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups: dict[str, list[tuple[str, str]]] = {heading: [] for heading in ("Options", *_HEADINGS)}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                groups[_heading(str(option.name))].append(record)
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _heading(name: str) -> str:
    marks = Request.model_fields[name].metadata if name in Request.model_fields else []
    return next(
        (heading for key in (name, *marks) for heading, wanted in _HEADINGS.items() if key in wanted), "Options"
    )


def request_options(*wanted: Mark | str) -> Callable[[F], F]:
    """Return a decorator that adds options of `Request` to a command, by group or by name."""
    names = [name for item in wanted for name in (Request.names(item) if isinstance(item, Mark) else [item])]

    def apply(command: F) -> F:
        for name in reversed(names):
            command = _option(name, Request.model_fields[name])(command)
        return command

    return apply


def agent_and_suites(command: F) -> F:
    """Add the arguments AGENT_DIR and SUITES to a command."""
    return click.argument("agent_dir", type=FOLDER)(click.argument("suites", nargs=-1, required=True)(command))


def request_from(options: Options) -> Request:
    """Build the request from a command's parsed options."""
    return with_prompts(Request.of({name: value for name, value in options.items() if name in Request.model_fields}))


def prompt_files(options: Options) -> dict[str, Path]:
    """Return the files of --prompt by agent name."""
    return Request(prompt=options.get("prompt", ())).prompt_files


def _option(name: str, field: FieldInfo) -> Callable[[F], F]:
    flags, parts = [Request.flag(name)], [*field.metadata, *_parts(field.annotation)]
    settings: dict[str, Any] = {"help": field.description, "hidden": field.description is None}
    if Mark.FROM_ADK in parts:
        flags = list(dict.fromkeys([f"--{name}", *flags]))
    if name == "no_defaults":
        settings |= {"is_eager": True, "callback": _drop_defaults}
    if field.annotation is bool:
        flag = f"{flags[0]}/--no-{flags[0][2:]}" if field.default else flags[0]
        return click.option(flag, *flags[1:], name, is_flag=True, default=field.default, **settings)
    if field.default not in (None, ()):
        settings |= {"default": field.default, "show_default": bool(field.default)}
    metavar = next((part.metavar for part in parts if isinstance(part, Flag)), None)
    return click.option(*flags, name, type=_type(name, parts), multiple=... in parts, metavar=metavar, **settings)


def _parts(annotation: Any) -> Iterator[Any]:
    """Yield every type, bound and mark inside an annotation."""
    yield annotation
    for part in annotation.metadata if isinstance(annotation, FieldInfo) else get_args(annotation):
        yield from _parts(part)


def _type(name: str, parts: list[Any]) -> Any:
    def bound(kind: str) -> Any:
        return next(
            (getattr(part, kind) for part in parts if hasattr(part, kind) and get_origin(part) != Annotated), None
        )

    def pair(text: Any) -> Any:
        try:
            return getattr(Request.of({name: text}), name)
        except InputError as error:
            raise ValueError(str(error).partition(": ")[2]) from None

    if choices := next((get_args(part) for part in parts if get_origin(part) is Literal), None):
        return click.Choice(choices, case_sensitive=False)
    if Path in parts:
        return FOLDER if Mark.FOLDER in parts else FILE
    if ... not in parts and any(get_origin(part) is tuple for part in parts):
        return pair
    if int in parts:
        return click.IntRange(bound("ge"), bound("le"))
    if float in parts:
        return click.FloatRange(bound("ge") or 0, bound("le"), min_open=bound("gt") is not None)
    return str


def _drop_defaults(context: click.Context, option: click.Parameter, given: bool) -> bool:
    if given:
        context.default_map = None
    return given


def command_defaults(ctx: click.Context) -> dict[str, Any]:
    """Return the command's defaults from `[tool.adk-edd]`.

    A top-level key is an option of `eval`, and applies to each command that shares it. A sub-table serves one command.
    """
    group, name = ctx.command, ctx.invoked_subcommand
    if name is None or not isinstance(group, click.Group) or not (top := project_table()):
        return {}
    of_eval, of_command = _by_key(group.get_command(ctx, "eval")), _by_key(group.get_command(ctx, name))
    sub_tables = {key: top.pop(key).entries() for key in group.list_commands(ctx) if key in top}
    defaults = {}
    for entries, known in ((top, of_eval), (sub_tables.get(name, {}), of_command)):
        for key, entry in by_flag(entries, known):
            many = known[key].multiple
            values = entry.value if many and isinstance(entry.value, list) else [entry.value]
            values = [_checked(entry, value, known[key]) for value in values]
            writes_no_run = key in _kept_from(name) and known is of_eval and "junit" not in of_command
            if (option := of_command.get(key)) and option.name == known[key].name and not writes_no_run:
                defaults[option.name] = values if many else values[0]
    return {name: defaults}


def _kept_from(command: str) -> tuple[str, ...]:
    """Return the report files of `eval` that this command must not take over, since it would replace them."""
    return ("json",) if command == "matrix" else ("json", "html")


def _checked(entry: Node, value: Any, option: click.Option) -> Any:
    """Validate a default's type. Click would silently turn 1.5 or true into 1, and anything into text."""
    if option.is_flag:
        wanted, fits = "true or false", isinstance(value, bool)
    elif isinstance(option.type, click.types.IntParamType):
        wanted, fits = "a whole number", type(value) is int or (isinstance(value, float) and value.is_integer())
    elif isinstance(option.type, click.types.FloatParamType):
        wanted, fits = "a number", type(value) is int or (isinstance(value, float) and math.isfinite(value))
    else:
        wanted, fits = "text in quotes", False
    if not (fits or isinstance(value, str)):
        shown = "a table" if isinstance(value, dict) else "a list" if isinstance(value, list) else str(value).lower()
        entry.fail(f"'{entry.path[-1]}' in [tool.adk-edd] must be {wanted}, not {shown}")
    if isinstance(option.type, click.Path):  # Click checks the file later, unless the command line names another.
        return resolve_project_path(entry, value)
    try:
        option.type.convert(value, None, None)
    except click.BadParameter as error:
        entry.fail(f"'{entry.path[-1]}' in [tool.adk-edd]: {error.message}")
    return value


def _by_key(command: click.Command | None) -> dict[str, click.Option]:
    options = [param for param in (command.params if command else ()) if isinstance(param, click.Option)]
    return {flag.lstrip("-").replace("_", "-"): option for option in options for flag in option.opts}
