"""preconscious-select: writes the buffer file."""

from datetime import timedelta

from total_recall.core.text.display import counted
from total_recall.core.text.encoding import NotText, require_text
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.events.buffer import gather, parse_buffer, render_buffer, without_figures
from total_recall.store.events.reminders import update_reminders

STAGE = "preconscious-select"

# A write renews all that hooks read, which is too much work for a score that has slipped a little.
_SCORES_LAST = timedelta(minutes=30)


def write_buffer(workspace: Workspace) -> Report:
    now, contents = workspace.now(), gather(workspace)

    def rewrite(text: str) -> str:
        try:
            found = parse_buffer(require_text(text, workspace.paths.buffer))
        except NotText:
            return text  # `gather` has named it
        added = found.lines
        new = render_buffer(contents.entries, added, workspace.settings.profile.assistant_name, now)
        is_recent = found.updated is not None and timedelta() <= now - found.updated < _SCORES_LAST
        return text if is_recent and without_figures(new) == without_figures(text) else new

    plan = Plan()
    plan.edit(workspace.paths.buffer, rewrite)
    fired = {due.id: due.delivery(now) for due in contents.due if due.status == "pending"}
    update_reminders(plan, workspace, fired | {id: {"status": "withdrawn"} for id in contents.moot})
    workspace.commit(plan)
    lines = [
        f"The buffer holds {counted(len(contents.entries), 'entry', 'entries')}.",
        *(f"  {entry.score:.2f} {entry.labelled()}" for entry in contents.entries),
    ]
    entries = [
        {"id": entry.id, "kind": entry.kind, "text": entry.text, "score": entry.score}
        for entry in contents.entries
    ]
    return Report("\n".join(lines), {"entries": entries})


def refresh_buffer(workspace: Workspace) -> None:
    """For commands that have changed what belongs in the buffer."""
    if not workspace.dry_run:
        with workspace.lock(STAGE):
            write_buffer(workspace)
