"""Waits for a command's process, and passes signals on to it.

Unlike what `core.outside.programs` runs, it keeps our stdin and terminal, and has no deadline.
"""

import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO

from total_recall.core.outside.programs import ProgramFailed

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
# What a pipe can hold, and so the most that an ended process can have left in one.
_PIPE_BYTES = 2**20

# Is given each piece of output, and no bytes now and then while there is none.
Sink = Callable[[bytes], None]


def execute(
    command: Sequence[str],
    variables: Mapping[str, str],
    sink: Sink | None = None,
    *,
    detached: bool = False,
) -> int:
    """Return the exit status, or minus the signal. Without a sink, it prints to our stdout."""
    process: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object = None) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if process is None:
                early.append(number)
            elif detached:
                os.killpg(process.pid, number)
            elif number not in _FROM_KEYBOARD or not _is_in_foreground():  # or it has had it
                process.send_signal(number)

    with _handling(pass_on):
        process = _start(command, variables, sink, detached)
        with process:
            for number in early:
                process.send_signal(number)
            if sink and process.stdout:
                _pump(process, process.stdout, sink)
        return process.returncode


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was ended by signal {-status}"


def _start(
    command: Sequence[str], variables: Mapping[str, str], sink: Sink | None, detached: bool
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            env=variables,
            stdout=subprocess.PIPE if sink else None,
            stderr=subprocess.STDOUT if detached else None,
            process_group=0 if detached else None,
        )
    except OSError as error:
        raise ProgramFailed(
            f"cannot run {command[0]} ({error.strerror}); install it, or correct the #! line"
        ) from None


def _pump(process: subprocess.Popen[bytes], output: IO[bytes], sink: Sink) -> None:
    """Ends with the process: a helper that it left behind may hold the pipe open for ever."""
    finished = False
    while not finished:
        finished = process.poll() is not None
        ready, _, _ = select.select([output], [], [], 0 if finished else 0.1)
        piece = os.read(output.fileno(), _PIPE_BYTES) if ready else b""
        if ready and not piece:
            return
        sink(piece)


@contextlib.contextmanager
def _handling(handler: Callable[[int, object], None]) -> Iterator[None]:
    heeded = [number for number in _PASSED_ON if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, old in earlier.items():
            signal.signal(number, old)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
