import click

from total_recall.codebase.wiki.finding import search_pages
from total_recall.codebase.wiki.pages import list_outdated, show_page
from total_recall.codebase.wiki.tables import wiki_tree
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.interfaces.cli.command import PATH, Group, Purpose, command


@command("wiki", Purpose.EXTEND, writes=True)
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH)
def _ingest(workspace: Workspace, paths: tuple[str, ...]) -> Report:
    """Index the Markdown in a folder or file.

    With no PATH, bring all that you ingested before up to date.
    """
    tree = wiki_tree(workspace)
    if not paths and not tree.roots():
        raise click.UsageError("give a PATH, such as docs; none has been ingested yet")
    return tree.refresh(paths)


@command("wiki", Purpose.EXTEND, free_text=True)
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", metavar="N", type=click.IntRange(min=1), default=10, help="Default: 10.")
@click.option("--all-projects", is_flag=True, help="Not only the current folder's pages.")
def _search(workspace: Workspace, words: tuple[str, ...], limit: int, all_projects: bool) -> Report:
    """Find pages by what they say."""
    return search_pages(workspace, " ".join(words), "" if all_projects else ".", limit)


@command("wiki", Purpose.EXTEND)
@click.argument("page")
def _get(workspace: Workspace, page: str) -> Report:
    """Print a page with its links and backlinks. PAGE is an id, a path or a title."""
    return show_page(workspace, page, ".")


@command("wiki", Purpose.EXTEND)
@click.argument("path", required=False, type=PATH)
def _outdated(workspace: Workspace, path: str | None) -> Report:
    """List the files that are new, changed or deleted since they were ingested."""
    return list_outdated(workspace, path, ".")


@command("wiki", Purpose.EXTEND, writes=True)
@click.argument("path", type=PATH)
def _drop(workspace: Workspace, path: str) -> Report:
    """Take an ingested PATH out of the index. Its files stay."""
    return wiki_tree(workspace).drop(path)


main = Group(
    "wiki",
    Purpose.EXTEND,
    help="Index Markdown documents, and search them and their links.",
    commands={
        "ingest": _ingest,
        "search": _search,
        "get": _get,
        "outdated": _outdated,
        "drop": _drop,
    },
)
