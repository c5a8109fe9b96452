"""Runs another program, with no shell and with limits on its time and output."""

import atexit
import contextlib
import os
import re
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import to_text
from total_recall.core.text.redact import redact

if TYPE_CHECKING:
    from total_recall.core.outside.scratch_dir import Cell

# Where people install programs. Cron's PATH has none of these.
_USUAL_FOLDERS = (
    "~/.local/bin",
    "~/bin",
    "~/.npm-global/bin",
    "~/.claude/local",
    "~/.volta/bin",
    "~/.bun/bin",
    "~/.yarn/bin",
    "~/.local/share/pnpm",
    "~/Library/pnpm",
    "~/.nvm/versions/node/*/bin",
    "~/.config/nvm/versions/node/*/bin",
    "~/.fnm/node-versions/*/installation/bin",
    "~/.local/share/fnm/node-versions/*/installation/bin",
    "~/Library/Application Support/fnm/node-versions/*/installation/bin",
    "~/.local/share/mise/shims",
    "~/.asdf/shims",
    "~/.nix-profile/bin",
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
)

_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()


class ProgramFailed(Failure):
    code = "program_failed"

    def __init__(
        self, message: str, status: int | None = None, output: str = "", complaint: str = ""
    ) -> None:
        super().__init__(message)
        self.status = status
        self.output = output
        self.complaint = complaint


class ProgramTimedOut(ProgramFailed):
    pass


def find_program(name: str, variables: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=_search_path(variables))


def run_program(
    command: Sequence[str],
    variables: Mapping[str, str],
    *,
    seconds: float,
    folder: Path | None = None,
    stdin: str | None = None,
    cell: "Cell | None" = None,
) -> str:
    """Return what the program printed. At a limit, it ends with all that it started.

    With a `cell` it runs there, and all that it started ends with the cell in any case.
    """
    name = Path(command[0]).name
    with _start(command, variables, cell.empty if cell else folder, stdin is not None) as process:
        try:
            if cell:
                cell.hold(process.pid)
            output, complaint = _collect(process, name, seconds, stdin or "")
        except BaseException:
            _end_group(process)
            raise
        finally:
            with _starting:
                _running.discard(process)
    if process.returncode:
        detail = shorten(one_line(redact(complaint[-2000:])), 300)
        message = f"{name} exited with status {process.returncode}" + (detail and f": {detail}")
        raise ProgramFailed(message, process.returncode, output, complaint)
    return output


def _start(
    command: Sequence[str], variables: Mapping[str, str], folder: Path | None, has_input: bool
) -> subprocess.Popen[bytes]:
    with _starting:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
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
    usual = (found for folder in _USUAL_FOLDERS for found in _newest_first(folder))
    return os.pathsep.join([variables.get("PATH") or os.defpath, *usual])


def _newest_first(pattern: str) -> list[str]:
    """The folders that exist, where * stands for a version."""
    parent, star, rest = pattern.partition("/*/")
    parent = os.path.expanduser(parent)
    if not os.path.isdir(parent):
        return []
    if not star:
        return [parent]
    versions = [path.name for path in Path(parent).glob("*")]
    versions.sort(key=lambda name: [int(part) for part in re.findall(r"\d+", name)], reverse=True)
    return [os.path.join(parent, version, rest) for version in versions]


def _feed(process: subprocess.Popen[bytes], unsent: bytearray) -> None:
    """As much as the pipe takes now. A program that never reads must not hold us up."""
    if process.stdin is None or process.stdin.closed:
        return
    os.set_blocking(process.stdin.fileno(), False)
    try:
        while unsent:
            del unsent[: os.write(process.stdin.fileno(), unsent)]
    except BlockingIOError:
        return
    except BrokenPipeError:
        pass
    process.stdin.close()


def _collect(
    process: subprocess.Popen[bytes], name: str, seconds: float, stdin: str
) -> tuple[str, str]:
    deadline = time.monotonic() + seconds
    output, complaint, unsent = bytearray(), bytearray(), bytearray(stdin, "utf-8", "replace")
    with selectors.DefaultSelector() as streams:
        for stream, received in ((process.stdout, output), (process.stderr, complaint)):
            assert stream is not None
            streams.register(stream, selectors.EVENT_READ, received)
        while True:
            _feed(process, unsent)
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
            if len(output) + len(complaint) > limits.PROGRAM_OUTPUT_BYTES:
                raise ProgramFailed(
                    f"{name} printed over {limits.PROGRAM_OUTPUT_BYTES >> 20} MB and was stopped"
                )
            if time.monotonic() > deadline:
                raise ProgramTimedOut(f"{name} did not finish in {seconds:g} s and was stopped")
