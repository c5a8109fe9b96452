"""`code` and `wiki`. An index with nothing to do should start fast, so questions load late."""

from typing import TYPE_CHECKING

import click

from total_recall.codebase.graph.languages import KINDS, NAMES
from total_recall.codebase.graph.tables import DEFAULT_DEPTH, code_tree
from total_recall.codebase.wiki import list_outdated, search_pages, show_page
from total_recall.codebase.wiki_tables import wiki_tree
from total_recall.core import limits
from total_recall.core.workspace.home import Report, Workspace
from total_recall.interfaces.cli.command import FOLDER, PATH, Purpose
from total_recall.interfaces.cli.commands import Family, limit_option

if TYPE_CHECKING:
    from total_recall.codebase.graph.answers import Asker

_kind = click.option(
    "--kind", type=click.Choice(KINDS), metavar="KIND", help=f"{', '.join(KINDS)}."
)
_symbol = click.argument("symbol")


def _asker(workspace: Workspace, limit: int) -> "Asker":
    from total_recall.codebase.graph.answers import Asker

    return Asker(workspace, ".", limit)


code_command = Family(
    "code",
    Purpose.EXTEND,
    help="Index source code, and ask what is defined where and who calls it.",
)


@code_command.subcommand("index", writes=True)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH)
def _code_index(workspace: Workspace, paths: tuple[str, ...]) -> Report:
    """Index the source code in a folder or file.

    With no PATH, bring all that you indexed before up to date.
    """
    tree = code_tree(workspace)
    if not paths and not tree.roots():
        raise click.UsageError("give a PATH, such as . or src; none has been indexed yet")
    return tree.refresh(paths)


@code_command.subcommand("search")
@click.argument("name")
@_kind
@click.option("--language", type=click.Choice(NAMES), metavar="NAME", help=f"{', '.join(NAMES)}.")
@limit_option(20)
@click.option("--all-projects", is_flag=True, help="Not only the current folder's code.")
def _code_search(
    workspace: Workspace, name: str, kind: str, language: str, limit: int, all_projects: bool
) -> Report:
    """Find definitions by their name, or a part of it."""
    asker = _asker(workspace, limit)
    return asker.search(name, kind=kind, language=language, everywhere=all_projects)


@code_command.subcommand("callers")
@_symbol
@limit_option(100)
def _callers(workspace: Workspace, symbol: str, limit: int) -> Report:
    """List what calls a symbol, given by name or id."""
    return _asker(workspace, limit).callers(symbol)


@code_command.subcommand("callees")
@_symbol
@limit_option(100)
def _callees(workspace: Workspace, symbol: str, limit: int) -> Report:
    """List what a symbol calls."""
    return _asker(workspace, limit).callees(symbol)


@code_command.subcommand("impact")
@_symbol
@click.option(
    "--depth",
    metavar="N",
    type=click.IntRange(1, limits.IMPACT_DEPTH),
    default=DEFAULT_DEPTH,
    help=f"How many calls away. Default: {DEFAULT_DEPTH}.",
)
@limit_option(100)
def _impact(workspace: Workspace, symbol: str, depth: int, limit: int) -> Report:
    """List a symbol's callers, their callers, and so on."""
    return _asker(workspace, limit).impact(symbol, depth)


@code_command.subcommand("list")
@click.argument("path", required=False, type=PATH)
@_kind
@limit_option(500)
def _code_list(workspace: Workspace, path: str | None, kind: str, limit: int) -> Report:
    """List the symbols of a file or folder, or else what is indexed."""
    from total_recall.codebase.graph.answers import list_roots

    if path is None and not kind:
        return list_roots(workspace)
    return _asker(workspace, limit).outline(path or ".", kind)


@code_command.subcommand("drop", writes=True)
@click.argument("path", type=PATH)
def _code_drop(workspace: Workspace, path: str) -> Report:
    """Take an indexed PATH out of the index. Its files stay."""
    return code_tree(workspace).drop(path)


@code_command.subcommand("hook", writes=True)
@click.argument("folder", default=".", type=FOLDER)
@click.option("--remove", is_flag=True, help="Take it out again.")
def _code_hook(workspace: Workspace, folder: str, remove: bool) -> Report:
    """Update the index after each commit in a repository."""
    from total_recall.agents.parts import own_launcher
    from total_recall.codebase.graph.hook import install_hook, remove_hook

    if remove:
        return remove_hook(workspace, folder)
    if not code_tree(workspace).roots():
        workspace.warn("no code is indexed yet; run `total-recall code index .` once")
    return install_hook(workspace, folder, own_launcher(workspace).program)


wiki_command = Family(
    "wiki", Purpose.EXTEND, help="Index Markdown documents, and search them and their links."
)


@wiki_command.subcommand("ingest", writes=True)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH)
def _ingest(workspace: Workspace, paths: tuple[str, ...]) -> Report:
    """Index the Markdown in a folder or file.

    With no PATH, bring all that you ingested before up to date.
    """
    tree = wiki_tree(workspace)
    if not paths and not tree.roots():
        raise click.UsageError("give a PATH, such as docs; none has been ingested yet")
    return tree.refresh(paths)


@wiki_command.subcommand("search", free_text=True)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@limit_option(10)
@click.option("--all-projects", is_flag=True, help="Not only the current folder's pages.")
def _search(workspace: Workspace, words: tuple[str, ...], limit: int, all_projects: bool) -> Report:
    """Find pages by what they say."""
    return search_pages(workspace, " ".join(words), "" if all_projects else ".", limit)


@wiki_command.subcommand("get")
@click.argument("page")
def _get(workspace: Workspace, page: str) -> Report:
    """Print a page with its links and backlinks. PAGE is an id, a path or a title."""
    return show_page(workspace, page, ".")


@wiki_command.subcommand("outdated")
@click.argument("path", required=False, type=PATH)
def _outdated(workspace: Workspace, path: str | None) -> Report:
    """List the files that are new, changed or deleted since they were ingested."""
    return list_outdated(workspace, path, ".")


@wiki_command.subcommand("drop", writes=True)
@click.argument("path", type=PATH)
def _drop(workspace: Workspace, path: str) -> Report:
    """Take an ingested PATH out of the index. Its files stay."""
    return wiki_tree(workspace).drop(path)
