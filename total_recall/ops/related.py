"""The symbols and wiki pages that go with a query or a handoff."""

from collections.abc import Iterator
from typing import NamedTuple

from total_recall.core.errors import explain
from total_recall.core.text.display import count_tokens
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.core.workspace.report import Report

_MOST_SYMBOLS = 3
_MOST_PAGES = 2


class Related(NamedTuple):
    # Where it is, in few words, and none of what it says.
    pointer: str
    shown: str
    record: Record


def find_related(
    workspace: Workspace, topic: str, project: str | None, folder: str, details: str = ""
) -> list[Related]:
    """Pages about the topic, and symbols that it or the details name.

    A project of None means all. Paths are shown as from `folder`.
    """
    # Most people index neither, and their recall should not load that code.
    related: list[Related] = []
    try:
        if workspace.paths.database("code").exists():
            related += _symbols(workspace, f"{topic}\n{details}", project, folder)
        if workspace.paths.database("wiki").exists():
            related += _pages(workspace, topic, project, folder)
    except OSError as error:  # what was asked for is memory, and that is still there
        workspace.warn(f"related code and pages were left out ({explain(error)})")
    return related


def with_related(report: Report, related: list[Related], budget: int | None) -> Report:
    """Below the results, as far as they fit. `data` stays a list of memories alone."""

    def text() -> str:
        return "\n\n".join([report.text, "Related code and pages", *(one.shown for one in related)])

    while related and budget and count_tokens(text()) > budget:
        related = related[:-1]
    if not related:
        return report
    return report._replace(text=text(), beside={"related": [one.record for one in related]})


def _symbols(
    workspace: Workspace, text: str, project: str | None, folder: str
) -> Iterator[Related]:
    from total_recall.codebase.graph.finding import matching_symbols
    from total_recall.codebase.trees.walking import shown_path

    for found in matching_symbols(workspace, text, project, _MOST_SYMBOLS):
        pointer = f"{found.title} ({shown_path(found.path, folder)}:{found.symbol.line})"
        yield Related(pointer, found.shown(folder), found.to_record())


def _pages(workspace: Workspace, text: str, project: str | None, folder: str) -> Iterator[Related]:
    from total_recall.codebase.trees.walking import shown_path
    from total_recall.codebase.wiki.finding import matching_pages

    for found in matching_pages(workspace, text, project, _MOST_PAGES):
        yield Related(shown_path(found.page.path, folder), found.shown(folder), found.to_record())
