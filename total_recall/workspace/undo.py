"""Reverses the latest consolidation, and keeps what was written since."""

from functools import partial

from total_recall.text.encoding import decode
from total_recall.text.merge import merge_lines
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.report import Report
from total_recall.workspace.steps import Replace


def undo(workspace: Workspace) -> Report:
    with workspace.lock("consolidation"):
        records = workspace.committer.undo_records()
        if not records:
            return Report("Nothing to undo.", {"undone": None, "files": []})
        label, steps = workspace.committer.load(records[-1])
        plan = Plan()
        for step in steps:
            if isinstance(step, Replace):
                plan.edit(step.path, partial(_reversed, step))
        files = [workspace.paths.show(path) for path in plan.changes]
        plan.delete(records[-1])
        workspace.commit(plan)
    return Report(f"Undid the {label}.", {"undone": label, "files": files})


def _reversed(step: Replace, current: str) -> str | None:
    before, after = (decode(data or b"")[0] for data in (step.before, step.after))
    return merge_lines(after, before, current) or None
