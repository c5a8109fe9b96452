"""The commands that read memory. `recall` must start fast, so the others import on use."""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import click

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import find_fault
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import as_folder
from total_recall.interfaces.cli.command import PATH, Purpose, command, envelope
from total_recall.interfaces.cli.commands import POSITIVE, Family, limit_option, project_option
from total_recall.ops.recall import Recaller, filters_for, find_related, with_related
from total_recall.store.document import KINDS, MODES, Filters, Mode
from total_recall.store.search.display import show_hits, within_budget


@command("recall", Purpose.RECALL, free_text=True)
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option("--limit", metavar="N", type=POSITIVE, help="Default: 10, or what fits --budget.")
@click.option(
    "--mode", type=click.Choice(MODES, case_sensitive=False), help="Default: recall.mode."
)
@click.option(
    "--kind",
    "kinds",
    type=click.Choice(KINDS, case_sensitive=False),
    multiple=True,
    help="Only this kind. May be repeated.",
)
@project_option
@click.option("--all-projects", is_flag=True, help="Not only this project and global memory.")
@click.option("--host", metavar="NAME", default="", help="Only what was said in this agent.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only with this tag or type.")
@click.option("--since", metavar="WHEN", help='From a day, a time, or words like "last week".')
@click.option("--until", metavar="WHEN", help="Up to and including it.")
@click.option("--budget", metavar="TOKENS", type=POSITIVE, help="Print no more.")
@click.option("--file", metavar="PATH", type=PATH, help="The sessions that changed it, and why.")
@click.option("--batch", is_flag=True, help="Answer each line of stdin with a line of JSON.")
def recall_command(
    workspace: Workspace,
    words: tuple[str, ...],
    limit: int | None,
    mode: Mode | None,
    budget: int | None,
    batch: bool,
    file: str | None,
    project: str,
    all_projects: bool,
    **chosen: Any,
) -> Report:
    """Search everything that was said, noted or learned."""
    if batch + bool(words) + bool(file) != 1:
        raise BadUsage(
            "give either a query, --file, or --batch with one query on each line of stdin"
        )
    _heed_options_among(workspace, words)
    # Starting numpy's threads takes longer than the one product that they would share.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    recaller, own = Recaller(workspace), None if all_projects else workspace.project_at(project)
    filters = filters_for(workspace, own, **chosen)

    if file:
        from total_recall.ops.sessions import file_history

        return file_history(workspace, file, as_folder(project), filters, limit or 10)
    strong, faint = partial(click.style, bold=True), partial(click.style, dim=True)

    def recall(query: str) -> Report:
        hits = recaller.recall(query, filters, limit or max(10, (budget or 0) // 40), mode)
        hits = within_budget(workspace, hits, budget) if budget else hits
        text = show_hits(workspace, hits, strong=strong, faint=faint)
        report = Report(text or _nothing(filters, budget), [hit.to_record() for hit in hits])
        if filters != Filters(project=filters.project):  # only memories of some sort are wanted
            return report
        return with_related(report, find_related(workspace, query, filters.project, "."), budget)

    if batch:
        _answer_lines(recall)
    return recall(" ".join(words))


def _heed_options_among(workspace: Workspace, words: tuple[str, ...]) -> None:
    """Any text is a query, so click passes on what it does not know."""
    if words == ("-h",) and sys.stdout.isatty():
        click.echo(click.get_current_context().get_help())
        sys.exit(0)
    for word in words if len(words) > 1 else ():
        if re.fullmatch(r"--\w[\w=-]*", word):
            workspace.warn(f"{word} is no option of recall, so it was taken as part of the query")


def _answer_lines(recall: Callable[[str], Report]) -> NoReturn:
    """A refused line gets its envelope too, so that answers and lines stay in step."""
    exit_code = 0
    while line := sys.stdin.buffer.readline(limits.LINE_BYTES + 1):
        if len(line) > limits.LINE_BYTES:  # it may never end
            raise BadUsage(f"a line of stdin is over the limit of {limits.LINE_BYTES >> 20} MB")
        try:
            query = line.decode("utf-8-sig", errors="surrogateescape").strip()
            if fault := find_fault(query):
                raise BadUsage(f"this line of stdin {fault}")
            report = recall(query)
            click.echo(envelope(ok=True, data=report.data, **report.beside))
        except BadUsage as error:
            click.echo(envelope(ok=False, error={"code": error.code, "message": str(error)}))
            exit_code = 1
    sys.exit(exit_code)


def _nothing(filters: Filters, budget: int | None) -> str:
    if budget:
        return "Nothing fits."
    if filters.project is None:
        return "Nothing found."
    return "Nothing found in this project or in global memory. --all-projects searches the rest."


@command("ask", Purpose.RECALL, free_text=True)
@click.argument("words", metavar="QUESTION", nargs=-1, required=True)
@project_option
@click.option("--all-projects", is_flag=True, help="Not only this project and global memory.")
def ask_command(
    workspace: Workspace, words: tuple[str, ...], project: str, all_projects: bool
) -> Report:
    """Have a model answer a question from memory, with citations."""
    from total_recall.ops.ask import ask

    return ask(workspace, " ".join(words), None if all_projects else workspace.project_at(project))


@command("why", Purpose.RECALL)
@click.argument("id")
@click.option(
    "--turns",
    metavar="N",
    type=click.IntRange(0, 100),
    default=1,
    help="Show so many turns before and after each message. Default: 1.",
)
def why_command(workspace: Workspace, id: str, turns: int) -> Report:
    """Show the messages and events behind a memory."""
    from total_recall.ops.why import explain_memory

    return explain_memory(workspace, id, turns)


class _Sessions(Family):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = {*self.commands, "--help", "-h"}.intersection(args) or ctx.resilient_parsing
        return super().parse_args(ctx, args if is_named else ["list", *args])


sessions_command = _Sessions("sessions", Purpose.RECALL, help="List past sessions, or show one.")


@sessions_command.subcommand("list")
@limit_option(10)
@project_option
@click.option("--all-projects", is_flag=True, help="Not only this project's.")
@click.option("--host", metavar="NAME", default="", help="Only with this agent.")
@click.option("--branch", metavar="NAME", default="", help="Only on this branch.")
@click.option("--since", metavar="WHEN", help='From a day, a time, or words like "last week".')
@click.option("--until", metavar="WHEN", help="Up to and including it.")
def _list_sessions(
    workspace: Workspace, limit: int, project: str, all_projects: bool, branch: str, **chosen: Any
) -> Report:
    """List sessions, the newest first. `sessions` alone does this too."""
    from total_recall.ops.sessions import list_sessions

    own = None if all_projects else workspace.project_at(project)
    return list_sessions(workspace, filters_for(workspace, own, **chosen), limit, branch)


@sessions_command.subcommand("show")
@click.argument("id")
def _show_session(workspace: Workspace, id: str) -> Report:
    """Print a session, what it was told, and the command that resumes it."""
    from total_recall.ops.sessions import show_session

    return show_session(workspace, id)
