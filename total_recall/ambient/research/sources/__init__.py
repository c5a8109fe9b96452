"""One file for each service that can be searched."""

from total_recall.ambient.research.sources import (
    arxiv,
    brave,
    duckduckgo,
    script,
    searxng,
    wikipedia,
)
from total_recall.ambient.research.sources.source import Source
from total_recall.core.workspace.home import Workspace

_ALL: tuple[Source, ...] = (wikipedia, duckduckgo, searxng, brave, script, arxiv)


def enabled_sources(workspace: Workspace) -> list[Source]:
    return [source for source in _ALL if source.is_on(workspace)]
