"""Recall, as every interface does it, with the symbols and wiki pages that go with a query."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadUsage, explain, naming
from total_recall.core.text.display import count_tokens
from total_recall.core.text.values import require_choice
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.document import KINDS, MODES, Document, Filters, Hit, Kind, Mode
from total_recall.store.search.finder import Finder
from total_recall.store.search.question import parse_bounds


def filters_for(
    workspace: Workspace,
    project: str | None,
    *,
    kinds: Collection[Kind] = (),
    host: str = "",
    tags: Collection[str] = (),
    since: object = None,
    until: object = None,
    audience: Collection[str] | None = None,
) -> Filters:
    """Check what was asked for. `project` is an id, or None for all; times are as typed."""
    for kind in kinds:
        require_choice("kind", kind, KINDS)
    with naming("since"):
        start = parse_bounds(workspace, str(since))[0] if since else None
    with naming("until"):
        end = parse_bounds(workspace, str(until))[1] if until else None
    return Filters(kinds, project, host.strip().lower(), tags, start, end, audience)


class Recaller:
    """Answers queries. It keeps each mode's models loaded, and a server's index open."""

    def __init__(self, workspace: Workspace, *, is_server: bool = False) -> None:
        self._workspace = workspace
        self._finder = cache(partial(Finder, workspace, keeps_index_open=is_server))

    def recall(
        self, query: str, filters: Filters, limit: int = 10, mode: Mode | None = None
    ) -> list[Hit]:
        """The best first. Without a `mode`, that of the settings applies."""
        mode = require_choice("mode", mode or self._workspace.settings.recall.mode, MODES)
        if limit < 1:
            raise BadUsage(f"limit is {limit}; use 1 or more")
        hits = self._finder(mode).search(query, filters, limit)
        return hits if filters.audience is None else self._visible(hits, filters.audience)

    def _visible(self, hits: list[Hit], audience: Collection[str]) -> list[Hit]:
        """The index may lag behind the files, and they decide who sees a node.

        An id is made of words, so a successor is named only if it is among the results.
        """
        from total_recall.store.vault.store import Vault

        def is_visible(found: Document) -> bool:
            node = Vault(self._workspace).indexed_as(found.file)
            return node is not None and node.scope.audience.issubset(audience)

        hits = [hit for hit in hits if hit.document.kind != "node" or is_visible(hit.document)]
        ids = {hit.document.id for hit in hits}
        return [
            hit._replace(document=hit.document._replace(replaced_by=""))
            if hit.document.kind == "node" and hit.document.replaced_by not in ids
            else hit
            for hit in hits
        ]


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
    from total_recall.codebase.walking import shown_path

    for found in matching_symbols(workspace, text, project, limits.RELATED_SYMBOLS):
        pointer = f"{found.title} ({shown_path(found.path, folder)}:{found.symbol.line})"
        yield Related(pointer, found.shown(folder), found.to_record())


def _pages(workspace: Workspace, text: str, project: str | None, folder: str) -> Iterator[Related]:
    from total_recall.codebase.walking import shown_path
    from total_recall.codebase.wiki import matching_pages

    for found in matching_pages(workspace, text, project, limits.RELATED_PAGES):
        yield Related(shown_path(found.page.path, folder), found.shown(folder), found.to_record())
