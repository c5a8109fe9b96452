"""Stages as child processes, none of which outlives the command that started it."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from total_recall.core.text.encoding import to_text
from total_recall.core.workspace.home import BY_HAND
from total_recall.ops.schedule.lines import SCHEDULED, program

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 3
_POLL_SECONDS = 0.01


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
