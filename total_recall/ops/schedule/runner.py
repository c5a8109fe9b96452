"""`run`: the schedule without cron. Stages are child processes, none of which outlives it."""

import contextlib
import math
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.home import BY_HAND, Report, Workspace, last_run
from total_recall.core.workspace.records import Record, parse_record
from total_recall.ops.schedule.cron import SCHEDULED, program
from total_recall.ops.schedule.table import JOBS, STAGES, Job, jobs_for

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 3
_POLL_SECONDS = 0.01

_COLUMN = max(map(len, STAGES)) + 2

# How long a stage may hold up the next, so that an observer with a backlog delays no alert.
_PATIENCE_SECONDS = 20
# A morning's thoughts are of no use in the afternoon.
_TRIGGER_LATENESS = timedelta(hours=4)
_IDLE_POLL_SECONDS = 0.25


class Outcome(NamedTuple):
    name: str
    exit_code: int
    output: str


class Children:
    """While it is open, a signal to stop sets `stopping` and interrupts nothing."""

    def __init__(self, root: Path, *, by_hand: bool = False) -> None:
        self._root = root
        self._variables = {**os.environ, SCHEDULED: "1", BY_HAND: "1" if by_hand else ""}
        self._running: dict[str, _Child] = {}
        self.stopping = False

    def __enter__(self) -> Self:
        self._handlers = {
            number: signal.signal(number, self._stop)
            for number in _STOP_SIGNALS
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN  # nohup
        }
        return self

    def __exit__(self, *_: object) -> None:
        # An interrupt lets a stage end the programs that it started. Its journal covers a kill.
        for child in self._running.values():
            child.send(signal.SIGINT)
        deadline = time.monotonic() + _GRACE_SECONDS
        for child in self._running.values():
            child.end_by(deadline)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def start(self, name: str, arguments: Sequence[str]) -> None:
        command = [*program(), "--workspace", str(self._root), *arguments]
        self._running[name] = _Child(command, self._variables)

    def is_running(self, name: str) -> bool:
        return name in self._running

    def wait(self, name: str, seconds: float) -> None:
        """Until that child has ended, the time is up, or a signal has come."""
        deadline = time.monotonic() + seconds
        while not (self._running[name].has_ended() or self.stopping or time.monotonic() > deadline):
            time.sleep(_POLL_SECONDS)

    def collect(self) -> list[Outcome]:
        """Of the children that have ended since the last call."""
        ended = [name for name, child in self._running.items() if child.has_ended()]
        return [Outcome(name, *self._running.pop(name).result()) for name in ended]

    def _stop(self, *_: object) -> None:
        self.stopping = True


class _Child:
    def __init__(self, command: Sequence[str], variables: dict[str, str]) -> None:
        # A pipe would fill up while nobody reads it.
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            env=variables,
            start_new_session=True,  # or Ctrl-C would interrupt it twice
        )

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def result(self) -> tuple[int, str]:
        with self._output as output:
            output.seek(0)
            return self._process.wait(), to_text(output.read()).strip()

    def send(self, number: signal.Signals) -> None:
        if not self.has_ended():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, number)

    def end_by(self, deadline: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, deadline - time.monotonic()))
        self.send(signal.SIGKILL)
        self.result()


def run_once(workspace: Workspace, show: Callable[[str], None] | None) -> Report:
    """`show` gets each stage's text as it ends. Without it, the stages answer in JSON."""
    flags = ["--dry-run"] * workspace.dry_run + ["--json"] * (show is None)
    results, errors = [], []
    with Children(workspace.root, by_hand=workspace.is_by_hand) as children:
        for stage in (job.stage for job in jobs_for(workspace.settings) if not job.trigger):
            children.start(stage, [stage, *flags])
            children.wait(stage, math.inf)
            if children.stopping:
                errors.append(f"interrupted during {stage}; its input is still queued")
                break
            (outcome,) = children.collect()
            results.append(_result(outcome))
            if outcome.exit_code:
                errors.append(_failure(outcome, results[-1]))
            if show:
                show(describe(outcome))
    return Report("", {"stages": results}, errors)


def describe(outcome: Outcome) -> str:
    text = outcome.output or ("Failed." if outcome.exit_code else "Done.")
    first, *rest = text.split("\n")
    indented = (f"{'':{_COLUMN}}{line}".rstrip() for line in rest)
    return "\n".join([f"{outcome.name:{_COLUMN}}{first}", *indented])


def _result(outcome: Outcome) -> Record:
    answer = parse_record(outcome.output) or {}
    return {"stage": outcome.name, **answer, "ok": not outcome.exit_code}


def _failure(outcome: Outcome, result: Record) -> str:
    reason = result.get("error", {}).get("message") or f"exit status {outcome.exit_code}"
    return f"{outcome.name} failed: {reason}"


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
        elif alarm.wait(_IDLE_POLL_SECONDS):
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
