"""How alike two texts are in meaning. The model loads only if their wording leaves that open."""

from functools import cached_property
from typing import TYPE_CHECKING

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace

if TYPE_CHECKING:
    from total_recall.llm.embed.embedder import Embedder


class Meaning:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._has_failed = False

    def similarity(self, one: str, other: str) -> float | None:
        """None without a model that works."""
        try:
            if self._has_failed or self._embedder is None:
                return None
            vectors = self._embedder.embed([one, other])
        except Failure as error:
            self._has_failed = True
            self._workspace.warn(f"conflicts are checked by wording alone: {error}")
            return None
        return float(vectors[0] @ vectors[1])

    @cached_property
    def _embedder(self) -> "Embedder | None":
        from total_recall.llm.embed.embedder import load_embedder

        return load_embedder(self._workspace)
