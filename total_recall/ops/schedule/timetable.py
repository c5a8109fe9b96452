"""Which jobs to start now: each at most once, however many of its turns were missed."""

from collections.abc import Collection
from datetime import datetime, timedelta
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.workspace import files
from total_recall.core.workspace.home import Workspace, last_run, open_workspace
from total_recall.core.workspace.records import Record
from total_recall.ops.schedule.table import Job, jobs_for
from total_recall.ops.schedule.work import has_work, inputs_of

# A morning's thoughts are of no use in the afternoon.
_TRIGGER_LATENESS = timedelta(hours=4)
# For the upkeep that no test sees, such as pruning.
_LONGEST_REST = timedelta(hours=6)


class Timetable:
    """For each job: when its turn was last `checked`, and the `inputs` of its last good run."""

    def __init__(self, root: Path) -> None:
        self.workspace = open_workspace(root, name="tick", dry_run=True)
        saved = files.load(_path(self.workspace))
        self._jobs: dict[str, Record] = {
            name: each for name, each in saved.items() if isinstance(each, dict)
        }
        self._saved = repr(self._jobs)

    def next_job(self, busy: Collection[str] = ()) -> Job | None:
        """In pipeline order. One whose stage is `busy` keeps its turn."""
        now = self.workspace.now()
        for job in jobs_for(self.workspace.settings):
            if job.stage not in busy and self._is_due(job, now):
                if self._is_needed(job, now):
                    return job
                self._jobs.setdefault(job.name, {})["checked"] = stamp(now)
        return None

    def note_start(self, job: Job) -> str:
        """Returns its inputs, which count only once it has worked."""
        self._jobs[job.name] = {"checked": stamp(self.workspace.now())}
        return inputs_of(self.workspace, job.name)

    def note_success(self, job: Job, inputs: str) -> None:
        self._jobs.setdefault(job.name, {})["inputs"] = inputs

    def save(self) -> None:
        """Not through the journal: if it is lost, every stage just runs once more."""
        if repr(self._jobs) != self._saved:
            files.save(_path(self.workspace), self._jobs)

    def _is_due(self, job: Job, now: datetime) -> bool:
        zone, checked = self.workspace.zone, parse_time(self._jobs.get(job.name, {}).get("checked"))
        turn = job.turn_at(now.astimezone(zone))
        if job.trigger:
            if now.astimezone(zone).replace(tzinfo=None) - turn > _TRIGGER_LATENESS:
                return False
            if checked is None:  # it is made up only if its stage was at work before
                checked = self._last_run(job) or now
                self._jobs[job.name] = {"checked": stamp(checked)}
        return checked is None or job.turn_at(checked.astimezone(zone)) != turn

    def _is_needed(self, job: Job, now: datetime) -> bool:
        last = self._last_run(job)
        return (
            last is None
            or not timedelta() <= now - last < _LONGEST_REST
            or self._jobs.get(job.name, {}).get("inputs") != inputs_of(self.workspace, job.name)
            or has_work(self.workspace, job.name)
        )

    def _last_run(self, job: Job) -> datetime | None:
        return parse_time(last_run(self.workspace, job.stage).get("last_run"))


def _path(workspace: Workspace) -> str:
    return str(workspace.paths.logs / "timetable.json")


def last_checked(workspace: Workspace, stage: str) -> datetime | None:
    """When the schedule last ran it, or found that it had no work."""
    saved = files.load(_path(workspace)).get(stage)
    return parse_time(saved.get("checked")) if isinstance(saved, dict) else None
