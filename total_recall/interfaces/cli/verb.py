"""One of the user's own commands on the command line: its options, its help and its result."""

import shlex
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace, find_root, open_workspace
from total_recall.extensions.running import check, ending, run
from total_recall.interfaces.cli.command import (
    Command,
    common_options,
    fail,
    finish,
    is_dry_run,
    shared_option,
    wants_json,
)
from total_recall.store.commands.catalogue import (
    NoSuchCommand,
    Verb,
    all_verbs,
    current_folder,
    to_run,
    winners,
)
from total_recall.store.commands.scopes import BUILT_IN_COMMANDS, scopes_at
from total_recall.store.commands.script import HARMLESS, RISKS, visible


class Unconfirmed(BadUsage):
    code = "unconfirmed"


def run_options() -> list[click.Parameter]:
    return [
        shared_option("--yes", is_flag=True, help="Do not ask before a risky command."),
        shared_option(
            "--detach", is_flag=True, help="Run in the background, and print the run's id."
        ),
    ]


class VerbCommand(Command):
    """The name is looked up only after parsing, because --workspace may follow it."""

    def __init__(self, name: str) -> None:
        options = [
            click.Argument(["arguments"], nargs=-1, type=click.UNPROCESSED),
            *run_options(),
            *common_options(writes=True),
            click.Option(
                ["--help", "wants_help"], is_flag=True, help="Show this message and exit."
            ),
        ]
        settings = {"ignore_unknown_options": True}
        super().__init__(name, settings, params=options, add_help_option=False)
        self.verb_name = name

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Whoever types this wants help, and not a deploy. Among others, -h is the script's.
        return super().parse_args(ctx, ["--help"] if args == ["-h"] else args)

    def invoke(self, ctx: click.Context) -> NoReturn:
        workspace, verb = self._find(ctx)
        if ctx.params["wants_help"]:
            finish(Report(self._help(ctx, verb), verb.as_data()))
        _run(workspace, verb, ctx.params["arguments"], ctx.meta)

    def _find(self, ctx: click.Context) -> tuple[Workspace, Verb]:
        parent = ctx.parent or ctx
        given, folder = ctx.meta.get("workspace"), current_folder()
        known = list(BUILT_IN_COMMANDS) if parent is ctx.find_root() else []
        if find_root(given).is_dir() or not known:
            workspace = open_workspace(given, name="command", dry_run=is_dry_run())
            own = [name for scope in scopes_at(workspace, folder) for name in scope.names()]
            if self.verb_name in own:
                return workspace, to_run(workspace, folder, self.verb_name)
            known += own
        raise click.UsageError(str(NoSuchCommand(self.verb_name, known)), parent)

    def _help(self, ctx: click.Context, verb: Verb) -> str:
        header = verb.trusted_header()
        facts = {
            "Risk": header.risk + (RISKS[header.risk] and f" (it {RISKS[header.risk]})"),
            "From .env": ", ".join(header.variables),
            "File": str(verb.path),
        }
        options = ctx.make_formatter()
        self.format_options(ctx, options)
        parts = [
            f"Usage: {ctx.command_path} [OPTIONS] [--] [ARGUMENTS]...",
            header.help,
            "\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact),
            options.getvalue().rstrip(),
        ]
        return "\n\n".join(parts)


def help_rows(given_workspace: str | None) -> list[tuple[str, str]]:
    """For `total-recall --help`, which must work whatever state the workspace is in."""
    try:
        verbs = winners(all_verbs(open_workspace(given_workspace), current_folder()))
    except (Failure, OSError):
        return []
    return [
        (
            verb.call.removeprefix("total-recall "),
            header.summary + ("" if header.risk == HARMLESS else f" (risk: {header.risk})"),
        )
        for verb in verbs
        if verb.is_trusted and (header := verb.header)
    ]


def confirm(question: str, refusal: str) -> None:
    """Piped input is the script's, so only a terminal can answer."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise Unconfirmed(f"{refusal}; add --yes to confirm")
    # click.confirm writes a space to stdout, where a caller expects only the result.
    click.echo(f"{question} [y/N]: ", err=True, nl=False)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise click.Abort


def _run(
    workspace: Workspace, verb: Verb, arguments: Sequence[str], given: dict[str, object]
) -> NoReturn:
    checked, header = check(verb), verb.trusted_header()
    typed = visible(redact(shlex.join([verb.name, *arguments])))
    for name in header.variables:
        if name not in workspace.variables:
            workspace.warn(f"{verb.name} asks for {name}; set it in {workspace.paths.dotenv}")
    if workspace.dry_run:
        text = f"Would run {typed}, from {verb.path} (risk: {header.risk}). Nothing was run."
        finish(Report(text, verb.as_data() | {"arguments": list(map(redact, arguments))}))
    if header.risk != HARMLESS and not given.get("yes"):
        warning = f"{verb.name} {RISKS[header.risk]} (risk: {header.risk})"
        confirm(f"{warning}. Run {typed}?", f"{warning}, so it was not run")
    if given.get("detach"):
        from total_recall.extensions.detached import detach

        finish(detach(workspace, checked, arguments))
    status, data = run(workspace, checked, arguments, as_json=wants_json())
    if status:
        code, exit_code = ("usage", 2) if status == 2 else ("failed", 1)
        fail(wants_json(), code, f"{verb.name} {ending(status)}", exit_code, data=data)
    finish(Report("", data))
