"""The observer's turn, whoever starts it: cron, `watch`, a hook's helper or the user."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from total_recall.core.workspace.home import Report, Workspace, run_stage
from total_recall.memory.observer.observe import observe


def run_observer(
    workspace: Workspace,
    paths: Sequence[Path] = (),
    *,
    reread: Sequence[Path] = (),
    retry: bool = False,
    wait: bool = False,
    reflects: bool = True,
) -> Report:
    """Observe, and bring the reflector's turn forward if working memory has outgrown its size."""

    def reflect_if_due(*, in_backfill: bool) -> Report | None:
        from total_recall.memory.consolidate.stages import has_outgrown, reflect

        if not (reflects and has_outgrown(workspace, in_backfill=in_backfill)):
            return None
        return run_stage(workspace, "reflector", partial(reflect, workspace, unattended=True))

    between = partial(reflect_if_due, in_backfill=True)
    work = partial(observe, workspace, paths, reread=reread, retry=retry, between_batches=between)
    report = run_stage(workspace, "observer", work, wait=wait)
    if workspace.paths.disowned.exists() and not workspace.dry_run:
        from total_recall.ops.notes import withdraw_disowned

        withdraw_disowned(workspace)
    has_added = report.data.get("notes") and not workspace.dry_run
    if not (has_added and (after := reflect_if_due(in_backfill=False))):
        return report
    return Report(f"{report.text}\n{after.text}", report.data, [*report.errors, *after.errors])
