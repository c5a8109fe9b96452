"""`run`: the schedule without cron."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.core.workspace.runs import last_run
from total_recall.ops.schedule.children import Children
from total_recall.ops.schedule.once import describe
from total_recall.ops.schedule.table import JOBS, STAGES, Job, jobs_for

# How long a stage may hold up the next, so that an observer with a backlog delays no alert.
_PATIENCE_SECONDS = 20
# A morning's thoughts are of no use in the afternoon.
_TRIGGER_LATENESS = timedelta(hours=4)
_POLL_SECONDS = 0.25


class Timetable:
    """Says which jobs are due: each of them once, however many of its turns were missed."""

    def __init__(self, workspace: Workspace) -> None:
        now = workspace.now()
        self._zone = workspace.zone
        jobs = jobs_for(workspace.settings)
        self._checked_until = {job: _checked_until_at_start(workspace, job, now) for job in jobs}

    def take_due(self, now: datetime) -> list[Job]:
        """In pipeline order."""
        due = [job for job in self._checked_until if self._is_due(job, now)]
        self._checked_until = dict.fromkeys(self._checked_until, now)
        return due

    def _is_due(self, job: Job, now: datetime) -> bool:
        since = self._checked_until[job]
        if job.trigger:
            since = max(since, now - _TRIGGER_LATENESS)
        turn: datetime = CronTrigger.from_crontab(job.cron_times(), UTC).get_next_fire_time(
            None, self._wall_time(since) + timedelta.resolution
        )
        return turn <= self._wall_time(now)

    def _wall_time(self, moment: datetime) -> datetime:
        """The user's time, labelled UTC: APScheduler refuses a zone that has no IANA name."""
        return moment.astimezone(self._zone).replace(tzinfo=UTC)


def run_until_stopped(workspace: Workspace, show: Callable[[str], None]) -> Report:
    with workspace.lock("run", wait=False) as held:
        if not held:
            raise Failure(f"`total-recall run` is already at work on {workspace.root}")
        show(f"Running the schedule for {workspace.root}. Ctrl-C stops it.")
        with Children(workspace.root) as children, _alarm() as alarm:
            _serve(workspace, children, alarm, show)
    return Report("Stopped.", {"stopped": True})


def _serve(
    workspace: Workspace, children: Children, alarm: threading.Event, show: Callable[[str], None]
) -> None:
    timetable = Timetable(workspace)
    waiting = set(timetable.take_due(workspace.now()))
    while not children.stopping:
        # A job whose stage is still at work keeps its turn.
        if ready := [job for job in JOBS if job in waiting and not children.is_running(job.stage)]:
            job = ready[0]
            waiting.remove(job)
            children.start(job.stage, job.arguments)
            children.wait(job.stage, _PATIENCE_SECONDS)
        elif alarm.wait(_POLL_SECONDS):
            alarm.clear()
            waiting.update(timetable.take_due(workspace.now()))
        for outcome in children.collect():
            show(f"{workspace.now().astimezone(workspace.zone):%H:%M}  {describe(outcome)}")


@contextmanager
def _alarm() -> Iterator[threading.Event]:
    """Set each minute. Given the jobs themselves, APScheduler would start missed ones unordered."""
    alarm = threading.Event()
    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.add_job(alarm.set, "cron", second=0, coalesce=True, misfire_grace_time=None)
    scheduler.start()
    try:
        yield alarm
    finally:
        scheduler.shutdown()


def _checked_until_at_start(workspace: Workspace, job: Job, now: datetime) -> datetime:
    """Every stage runs at the start. An extra run does only if its stage was not running then."""
    if job in STAGES.values():
        return now - timedelta(days=2)
    return parse_time(last_run(workspace, job.stage).get("last_run")) or now
