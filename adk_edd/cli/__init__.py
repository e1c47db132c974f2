"""The `adk-edd` command. A subcommand is imported only when it is used, so `--help` is instant."""

import atexit
import contextlib
import copy
import errno
import gc
import importlib
import io
import os
import sys
import traceback
from collections import Counter
from typing import Any

import click

from adk_edd.support.errors import CannotJudge, InputError

_GONE = (errno.EPIPE, errno.ECONNRESET, errno.EBADF, errno.EINVAL)  # Windows reports a closed pipe as EINVAL.
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# This maps each command to the module that defines it, and to its line in --help.
_GROUPS = {
    "Start": {
        "demo": ("demo", "See BookFinder pass, and a flawed BookFinder get caught."),
        "init": ("suites", "Write a starter suite and a CI workflow for an agent."),
    },
    "Run, and decide": {
        "eval": ("evaluate", "Run an agent through its suites."),
        "accept": ("accept", "After an intended change, make what the agent did the expectation."),
        "compare": ("evaluate", "Tell whether one run is really better or worse than another."),
        "matrix": ("matrix", "Try several models and prompts on one suite."),
        "score": ("score", "Judge stored conversations, such as production's, by a suite's `always` checks."),
        "triage": ("triage", "Find what goes wrong in stored conversations, with no suite and no model."),
    },
    "Build a prompt, eval first": {
        "red": ("cycle", "See the evals fail before the prompt is written."),
        "green": ("cycle", "See the prompt reach its target, and record it."),
        "refactor": ("cycle", "See that a changed prompt breaks nothing."),
        "improve": ("improve", "Let a model improve the prompt, and test the gain on cases that it never saw."),
    },
    "Write suites": {
        "check": ("suites", "Validate suites, with no model call."),
        "generate": ("generate", "Write boundary and adversarial cases."),
        "export": ("suites", "Write eval sets that the stock `adk eval` runs."),
        "schema": ("suites", "Print the JSON Schema of a suite."),
    },
    "Work on a stored run": {
        "report": ("evaluate", "Show a stored run with today's labels, and exit with its final code."),
        "rescore": ("evaluate", "Score a stored run by new checks, with no agent call."),
        "mutate": ("mutate", "Plant faults in a run, to see whether its suites would notice them."),
        "merge": ("evaluate", "Join the shards of a run, and apply the gates."),
        "review": ("review", "Rate and sign off conversations in the browser."),
        "calibrate": ("review", "Measure the judge against people."),
    },
}
COMMANDS = {name: entry for group in _GROUPS.values() for name, entry in group.items()}
INTERRUPTED = 130  # This is the exit code after Ctrl-C.


class _PipeTolerantFile(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in _GONE:
                raise
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self.fileno())  # This redirects child processes too.
        return super().write(data)


def survive_closed_pipes() -> None:
    """Make writes to stdout and stderr succeed after a pipe's reader, such as `head`, has gone.

    Otherwise the agent's own `print` would raise, and that would be blamed on the agent.
    """
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8", errors="backslashreplace"))  # noqa: SIM115
        elif stream is getattr(sys, f"__{name}__") and not stream.isatty():
            stream.flush()
            raw = io.BufferedWriter(_PipeTolerantFile(stream.fileno(), "w", closefd=False))
            by_line = stream.line_buffering or stream.write_through
            setattr(sys, name, io.TextIOWrapper(raw, stream.encoding, "backslashreplace", line_buffering=by_line))
        elif hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        survive_closed_pipes()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"adk_edd.cli.{COMMANDS[cmd_name][0]}")
        return next(c for c in vars(module).values() if isinstance(c, click.Command) and c.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is None or ctx.resilient_parsing:
            return name, command, rest
        _warn_of_repeats(command, ctx, rest)
        return name, _guarded(command), rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, group in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, (_, summary) in group.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, CannotJudge) as error:
            from adk_edd.report.lines import StyledText, emit

            first, *rest = str(error).splitlines()
            emit([[StyledText("error: ", "red"), first], *rest], err=True)
            ctx.exit(2 if isinstance(error, InputError) else 3)
        except KeyboardInterrupt:  # Click would exit 1, which means that the agent failed.
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:  # Python would exit 1 too.
            from adk_edd.report.lines import emit

            if cause := _lack_of_space(error):
                lines = [f"error: {cause}. Free some space, and run the command again."]
            else:
                lines = [
                    *traceback.format_exc().splitlines(),
                    "error: this is a fault in adk-edd, and there is no verdict",
                ]
            with contextlib.suppress(OSError):  # The log may be on the same full disk.
                emit(lines, err=True)
            ctx.exit(3)


def _lack_of_space(error: BaseException | None) -> str | None:
    """Return what to tell the user if a full disk caused this error, whichever file was being written."""
    while error is not None:
        if isinstance(error, OSError) and error.errno in _NO_SPACE:
            return f"cannot write {error.filename or 'a file'}: {error.strerror}"
        if getattr(error, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
            return f"cannot write a temporary database, which SQLite keeps in TMPDIR: {error}"
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    return None


def _warn_of_repeats(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    with contextlib.suppress(click.UsageError):  # The real parse reports it.
        _, _, given = command.make_parser(click.Context(command, ctx)).parse_args(list(args))
        for option, times in Counter(given).items():
            is_switch = isinstance(option, click.Option) and option.is_flag and not option.secondary_opts
            if times > 1 and not option.multiple and not is_switch:
                from adk_edd.report.lines import warn

                warn(
                    f"{'/'.join([option.opts[0], *option.secondary_opts])} is given {times} times: only the last counts"
                )


def _guarded(command: click.Command) -> click.Command:
    def run(**options: Any) -> Any:
        from adk_edd.cli.outputs import protect_inputs

        assert command.callback is not None
        with protect_inputs(command, options):
            return command.callback(**options)

    guarded_command = copy.copy(command)
    guarded_command.callback = run
    return guarded_command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="adk-edd")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Eval-driven development for ADK agents. Exit code 0 means that every selected check ran and passed."""
    from adk_edd.cli.options import command_defaults
    from adk_edd.support.privacy import private_values

    private_values.forget()  # One process may run several commands.
    # Loading ADK makes millions of objects that live to the end. At Python's defaults, scanning them again and again
    # takes a fifth of a short run, and once more at exit.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
    ctx.default_map = command_defaults(ctx)
