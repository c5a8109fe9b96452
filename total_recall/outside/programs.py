"""Runs another program, with no shell and with limits on its time and output."""

import atexit
import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from total_recall.errors import Failure
from total_recall.text.display import one_line, shorten
from total_recall.text.encoding import to_text
from total_recall.text.redact import redact

MAX_OUTPUT_BYTES = 64 * 2**20
# Where people install programs. Cron's PATH has none of these.
_USUAL_FOLDERS = (
    "~/.local/bin",
    "~/bin",
    "~/.npm-global/bin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
)

_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()


class ProgramFailed(Failure):
    code = "program_failed"

    def __init__(self, message: str, status: int | None = None, output: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.output = output


def find_program(name: str, variables: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=_search_path(variables))


def run_program(
    command: Sequence[str],
    variables: Mapping[str, str],
    *,
    seconds: float,
    folder: Path | None = None,
) -> str:
    """Return what the program printed. At a limit, it ends with all that it started."""
    name = Path(command[0]).name
    with _start(command, variables, folder) as process:
        try:
            output, complaint = _collect(process, name, seconds)
        except BaseException:
            _end_group(process)
            raise
        finally:
            with _starting:
                _running.discard(process)
    if process.returncode:
        detail = shorten(one_line(redact(complaint[-2000:])), 300)
        message = f"{name} exited with status {process.returncode}" + (detail and f": {detail}")
        raise ProgramFailed(message, process.returncode, output)
    return output


def _start(
    command: Sequence[str], variables: Mapping[str, str], folder: Path | None
) -> subprocess.Popen[bytes]:
    with _starting:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**variables, "PATH": _search_path(variables)},
                cwd=folder,
                start_new_session=True,
            )
        except OSError as error:
            raise ProgramFailed(
                f"cannot run {command[0]} ({error.strerror}); "
                "check that it is installed and executable"
            ) from None
        _running.add(process)
    return process


def _end_group(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


@atexit.register
def _end_all() -> None:
    """Ctrl-C raises nothing on other threads. The lock is kept, so that they start no more."""
    _starting.acquire()
    for process in _running:
        _end_group(process)


def _search_path(variables: Mapping[str, str]) -> str:
    usual = map(os.path.expanduser, _USUAL_FOLDERS)
    return os.pathsep.join([variables.get("PATH") or os.defpath, *usual])


def _collect(process: subprocess.Popen[bytes], name: str, seconds: float) -> tuple[str, str]:
    deadline = time.monotonic() + seconds
    output, complaint = bytearray(), bytearray()
    with selectors.DefaultSelector() as streams:
        for stream, received in ((process.stdout, output), (process.stderr, complaint)):
            assert stream is not None
            streams.register(stream, selectors.EVENT_READ, received)
        while True:
            finished = process.poll() is not None
            ready = streams.select(0 if finished else 0.02)
            # A helper that it left behind, such as a key agent, may hold the pipes open for ever.
            if finished and not ready:
                return to_text(bytes(output)), to_text(bytes(complaint))
            for key, _ in ready:
                if chunk := os.read(key.fd, 2**16):
                    key.data.extend(chunk)
                else:
                    streams.unregister(key.fileobj)
            if len(output) + len(complaint) > MAX_OUTPUT_BYTES:
                raise ProgramFailed(
                    f"{name} printed over {MAX_OUTPUT_BYTES >> 20} MB and was stopped"
                )
            if time.monotonic() > deadline:
                raise ProgramFailed(f"{name} did not finish in {seconds:g} s and was stopped")
