"""Starts stages for `tick` and `run`, as child processes of which none outlives it."""

import contextlib
import math
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple, Self

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.files import open_private
from total_recall.core.workspace.home import BY_HAND, Report, Workspace
from total_recall.core.workspace.records import Record, parse_record
from total_recall.ops.schedule.command import SCHEDULED, program, trace_path
from total_recall.ops.schedule.table import STAGES, Job, jobs_for
from total_recall.ops.schedule.timetable import Timetable

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 3
_POLL_SECONDS = 0.01

_COLUMN = max(map(len, STAGES)) + 2

# How long a stage may hold up the next, so that an observer with a backlog delays no alert.
_PATIENCE_SECONDS = 20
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

    def start(self, name: str, arguments: Sequence[str], trace: Path | None = None) -> None:
        """Its errors go to `trace`, or else where ours do."""
        command = [*program(), "--workspace", str(self._root), *arguments]
        with open(trace, "wb", opener=open_private) if trace else nullcontext() as stderr:
            self._running[name] = _Child(command, self._variables, stderr)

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
    def __init__(
        self, command: Sequence[str], variables: dict[str, str], stderr: IO[bytes] | None
    ) -> None:
        # A pipe would fill up while nobody reads it.
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=stderr,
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


def run_until_stopped(workspace: Workspace, show: Callable[[str], None]) -> Report:
    with workspace.lock("run", wait=False) as held:
        if not held:
            raise Failure(f"`total-recall run` is already at work on {workspace.root}")
        show(f"Running the schedule for {workspace.root}. Ctrl-C stops it.")
        for outcome in _serve(workspace.root, until_stopped=True):
            show(f"{workspace.now().astimezone(workspace.zone):%H:%M}  {describe(outcome)}")
    return Report("Stopped.", {"stopped": True})


def run_due(root: Path) -> Report:
    """A stage's failure is its own: `status` shows it, and the scheduler is not told."""
    outcomes = list(_serve(root, until_stopped=False))
    started = [outcome.name for outcome in outcomes]
    return Report("\n".join(map(describe, outcomes)), {"started": started})


def _serve(root: Path, *, until_stopped: bool) -> Iterator[Outcome]:
    """While a long stage is at work, the others still get their turns."""
    running: dict[str, tuple[Job, str]] = {}
    timetable = Timetable(root)
    alarm = threading.Event()
    with Children(root) as children, ExitStack() as stack:
        # Slow to load, and most ticks are over before they have to wait.
        start_ringing = cache(lambda: stack.enter_context(_ringing(alarm)))
        alarm.set()
        while not children.stopping and (alarm.is_set() or running or until_stopped):
            if not alarm.is_set():
                start_ringing()
            if not (ended := children.collect()) and not alarm.wait(_IDLE_POLL_SECONDS):
                continue
            alarm.clear()
            with contextlib.suppress(Failure):  # the stages name a fault in the settings
                timetable = Timetable(root)
            for outcome in ended:
                started = running.pop(outcome.name)
                if not outcome.exit_code and not outcome.output.startswith("SKIPPED_LOCKED"):
                    timetable.note_success(*started)
            if job := timetable.next_job(running):
                running[job.stage] = job, timetable.note_start(job)
                trace = None if until_stopped else trace_path(timetable.workspace.paths.logs, job)
                children.start(job.stage, job.arguments, trace)
            timetable.save()
            yield from ended
            if job:
                children.wait(job.stage, _PATIENCE_SECONDS)
                alarm.set()


@contextmanager
def _ringing(alarm: threading.Event) -> Iterator[None]:
    """Each minute. Given the jobs themselves, APScheduler would start missed ones unordered."""
    from apscheduler.schedulers.background import BackgroundScheduler

    scheduler = BackgroundScheduler(timezone=UTC)
    scheduler.add_job(alarm.set, "cron", second=0, coalesce=True, misfire_grace_time=None)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown()
