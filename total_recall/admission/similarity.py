"""How alike two texts are in meaning."""

from total_recall.text.contradictions import Similarity
from total_recall.workspace.home import Workspace


def similarity_for(workspace: Workspace) -> Similarity:
    return lambda one, other: None
