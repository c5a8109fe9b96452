"""Makes what a command wrote findable. Every command loads this, so it imports next to nothing."""

from pathlib import Path

from total_recall.core.errors import explain
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.layout import Layout


def follow_commits(workspace: Workspace) -> None:
    committed, workspace.committed = workspace.committed, set()
    if not any(may_be_indexed(workspace.paths, path) for path in committed):
        return
    try:
        from total_recall.store.search.index import refresh

        refresh(workspace)
    except Exception as error:  # the work itself is safe in the files
        workspace.warn(f"the index was not updated ({explain(error)}); `recall` tries again")


def may_be_indexed(paths: Layout, path: Path) -> bool:
    if path.suffix == ".jsonl":
        is_day = path.stem[:1].isdigit()
        return path.parent == paths.sessions or (path.parent == paths.rumination and is_day)
    if path.suffix.lower() == ".md" and path != paths.buffer:
        folders = {paths.memory, paths.observations.parent}
        return path.parent in folders or not {paths.archive, paths.vault}.isdisjoint(path.parents)
    return path == paths.observations
