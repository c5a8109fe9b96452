"""What every command shares: its common options, its output and its exit code."""

import contextlib
import functools
import io
import json
import os
import sys
from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any, NoReturn

import click

from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace, find_root, open_workspace, run_stage
from total_recall.core.workspace.plan import changed_lines
from total_recall.core.workspace.records import Record
from total_recall.ops.following import operation

# Without -h, which click would find inside an argument like "-threads".
_FREE_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

_SHOWN_LINES = 50


def open_streams() -> None:
    """Python gives None for a closed one. What we print is UTF-8, as our files are."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")


def drop_unwritable_output() -> None:
    """Or Python would try again at exit, print that error, and exit with 120."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class GivenPath(click.Path):
    """An empty one is a script's unset variable, and must not stand for the default."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "":
            self.fail("it is empty; name a path", param, ctx)
        return super().convert(value, param, ctx)


# These check next to nothing. They tell a shell what to complete.
FOLDER = GivenPath(file_okay=False, readable=False)
PATH = GivenPath(readable=False)


class Purpose(Enum):
    """The headings of `--help`."""

    SETUP = "Set up and check"
    MEMORY = "Remember"
    RECALL = "Recall"
    AMBIENT = "Watch and alert"
    SCHEDULE = "Keep it running"
    EXTEND = "Extend"


class Command(click.Command):
    """Reports every expected failure in one line, or in the JSON envelope."""

    purpose = Purpose.SETUP

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from total_recall.interfaces.cli.examples import examples_for

        if examples := examples_for(ctx):
            with formatter.section("Examples"):
                formatter.write("".join(f"  {line}\n" for line in examples))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        items = super().shell_complete(ctx, incomplete)
        if os.environ.get("_TOTAL_RECALL_COMPLETE") == "fish_complete":
            for item in items:  # click's script for fish ends a description at its first comma
                item.help = item.help and item.help.replace(",", "")
        return items

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> NoReturn:
        open_streams()
        args = sys.argv[1:] if args is None else args
        as_json = "--json" in (args[: args.index("--")] if "--" in args else args)
        try:
            sys.exit(super().main(args, *more, **{**options, "standalone_mode": False}) or 0)
        except click.Abort:
            fail(as_json, "interrupted", "interrupted", 1)
        except click.ClickException as error:
            if as_json:
                fail(as_json, "usage", error.format_message(), error.exit_code)
            error.show(shown := io.StringIO())
            click.echo(redact(shown.getvalue()), err=True, nl=False)
            sys.exit(error.exit_code)
        except Failure as error:
            fail(as_json, error.code, str(error), error.exit_code)
        except OSError as error:
            fail(as_json, "file_error", explain(error), 1)
        except MemoryError as error:
            fail(as_json, Failure.code, explain(error), 1)
        except Exception as error:
            import traceback

            click.echo(redact(traceback.format_exc()), err=True, nl=False)
            fail(as_json, "internal", f"this is a fault in total-recall: {explain(error)}", 1)


class Group(Command, click.Group):
    """A command with subcommands. The common options may stand before or after their names."""

    def __init__(self, name: str, purpose: Purpose = Purpose.SETUP, **options: Any) -> None:
        super().__init__(name, params=common_options(writes=True), **options)
        self.purpose = purpose


def shared_option(*names: str, **settings: Any) -> click.Option:
    """Its value goes to `Context.meta`, so it may stand before or after a command's name."""

    def keep(context: click.Context, option: click.Parameter, value: object) -> None:
        if value and option.name:
            context.meta[option.name] = value

    return click.Option(names, expose_value=False, callback=keep, **settings)


def common_options(*, writes: bool) -> list[click.Parameter]:
    return [
        shared_option(
            "--dry-run",
            is_flag=True,
            hidden=not writes,
            help="Print the plan; change and send nothing.",
        ),
        shared_option("--json", "as_json", is_flag=True, help="Print one line of JSON."),
        shared_option(
            "--workspace",
            metavar="DIR",
            type=FOLDER,
            help="Default: $TOTAL_RECALL_WORKSPACE, else ~/.total-recall.",
        ),
    ]


def command(
    name: str,
    purpose: Purpose,
    *,
    writes: bool = False,
    stage: bool = False,
    needs_workspace: bool = True,
    free_text: bool = False,
    prepares: bool = False,
) -> Callable[[Callable[..., Report]], Command]:
    """Make a command of a function that takes the workspace and its own options.

    `name` also names its log, so a subcommand gives that of its group. A `stage` runs alone, and
    `status` shows how it went. Without `needs_workspace` the function gets the workspace's path,
    unopened. With `free_text`, an argument may begin with a dash. With `prepares`, what hooks read
    is renewed before the command ends.
    """

    def decorate(function: Callable[..., Report]) -> Command:
        @functools.wraps(function)
        def callback(**options: Any) -> None:
            given = click.get_current_context().meta
            if not needs_workspace:
                finish(function(find_root(given.get("workspace")), **options))
            workspace = open_workspace(given.get("workspace"), name=name, dry_run=is_dry_run())
            workspace.warn_of_settings()
            work = functools.partial(function, workspace, **options)
            with operation(workspace, writes=writes, is_stage=stage, prepares=prepares):
                report = run_stage(workspace, name, work) if stage else work()
            finish(report, workspace)

        made = click.command(name, cls=Command, context_settings=_FREE_TEXT if free_text else {})(
            callback
        )
        made.params += common_options(writes=writes or stage)
        made.purpose = purpose
        return made

    return decorate


def is_dry_run() -> bool:
    return bool(click.get_current_context().meta.get("dry_run"))


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("as_json"))


def envelope(**fields: Any) -> str:
    line = json.dumps(fields, ensure_ascii=False, default=str)
    for end in "\x85\u2028\u2029":  # valid inside a JSON string, but many tools end a line there
        line = line.replace(end, f"\\u{ord(end):04x}")
    return line


def finish(report: Report, workspace: Workspace | None = None) -> NoReturn:
    """Print a report, with the plan if this is a dry run, and exit."""
    text, extra = report.text, dict(report.beside)
    if workspace and workspace.unapplied:
        shown, extra["plan"] = preview(workspace)
        text = f"{text}\n\n{shown}".lstrip()
    if text and not wants_json():
        click.echo(text)
    if report.errors:
        fail(wants_json(), "failed", "\n".join(report.errors), 1, data=report.data, **extra)
    if wants_json():
        click.echo(envelope(ok=True, data=report.data, **extra))
    sys.exit(0)


def fail(as_json: bool, code: str, message: str, exit_code: int, **extra: Any) -> NoReturn:
    message = redact(message)
    if as_json:
        with contextlib.suppress(OSError):  # with stdout closed or full, stderr is left
            click.echo(envelope(ok=False, error={"code": code, "message": message}, **extra))
            sys.exit(exit_code)
    drop_unwritable_output()
    click.echo("\n".join(f"error: {line}" for line in message.splitlines()), err=True)
    sys.exit(exit_code)


def preview(workspace: Workspace) -> tuple[str, list[Record]]:
    """The plan as text and as data. Markdown is shown line by line, other files as counts."""
    files: dict[Path, tuple[list[str], list[str]]] = {}
    for step in workspace.unapplied:
        for total, lines in zip(
            files.setdefault(step.path, ([], [])), changed_lines(step), strict=True
        ):
            total += lines
    text = ["Dry run: nothing was changed. The plan:"]
    data = []
    for path, (removed, added) in files.items():
        if path.is_relative_to(workspace.paths.state):
            continue
        name = workspace.paths.show(path)
        shown = (
            [*(f"- {line}" for line in removed), *(f"+ {line}" for line in added)]
            if path.suffix == ".md"
            else []
        )
        data.append({"path": name, "added": len(added), "removed": len(removed), "lines": shown})
        text.append(f"{name}: add {counted(len(added), 'line')}, remove {len(removed):,}")
        text += [f"    {line}" for line in shown[:_SHOWN_LINES]]
        if len(shown) > _SHOWN_LINES:
            text.append(f"    and {len(shown) - _SHOWN_LINES:,} more")
    return "\n".join(text) if data else "Dry run: nothing was changed.", data
