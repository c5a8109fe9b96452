"""A repository is known by its folder until it gets a remote. Its memory then moves along."""

import json
import os
from functools import partial

from total_recall.search import index
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.projects import project_of


def follow_remotes(workspace: Workspace) -> None:
    if workspace.dry_run:
        return
    query = "SELECT DISTINCT project FROM documents WHERE project GLOB '/*'"
    for (folder,) in index.read(workspace, lambda db: db.execute(query).fetchall(), quiet=True):
        if os.path.isdir(f"{folder}/.git") and (current := project_of(folder)) != folder:
            _move(workspace, folder, current)


def _move(workspace: Workspace, former: str, current: str) -> None:
    from total_recall.observations.note import tag_comment
    from total_recall.observations.store import archive_files
    from total_recall.sharing.exchange import at_rest
    from total_recall.text.encoding import read_leniently
    from total_recall.vault.store import Vault
    from total_recall.vault.writing import change_node

    paths, plan = workspace.paths, Plan()
    in_messages = [
        f'"project":{json.dumps(name, ensure_ascii=False)},' for name in (former, current)
    ]
    in_notes = [
        tag_comment({"project": name})[len("<!--") : -len("-->")] for name in (former, current)
    ]
    with at_rest(workspace):
        notes = [
            paths.observations,
            *archive_files(paths),
            *paths.memory.glob("dream-staging/*.md"),
        ]
        for files, (old, new) in ((paths.sessions.glob("*.jsonl"), in_messages), (notes, in_notes)):
            for path in files:
                if old in read_leniently(path):
                    plan.edit(path, partial(_replaced, old, new))
        for node in Vault(workspace).nodes():
            if node.project == former:
                change_node(plan, node, project=current)
        workspace.commit(plan)
    workspace.log(f"the memory of {former} now belongs to its remote, {current}")


def _replaced(old: str, new: str, text: str) -> str:
    return text.replace(old, new)
