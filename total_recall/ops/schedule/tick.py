"""`tick`: what the scheduler starts every three minutes. An idle one starts nothing."""

from pathlib import Path

from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.home import Report
from total_recall.ops.schedule.timetable import Timetable


def tick(root: Path, *, dry_run: bool = False) -> Report:
    timetable = Timetable(root)
    if dry_run:
        due: list[str] = []
        while job := timetable.next_job():
            timetable.note_start(job)
            due.append(job.name)
        return Report(f"Would start {', '.join(due) or 'nothing'}.", {"started": due})
    workspace = timetable.workspace
    with locked(workspace.paths.lock("tick"), wait=False) as held:
        if not held or workspace.is_locked("run"):
            return Report("The schedule is already at work.", {"started": []})
        has_job = timetable.next_job()
        timetable.save()
        if not has_job:
            return Report("No stage has work.", {"started": []})
        from total_recall.ops.schedule.runner import run_due  # most ticks are idle

        return run_due(root)
