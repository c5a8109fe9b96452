"""Runs another program, with no shell and with limits on its time and output."""

import atexit
import contextlib
import os
import re
import selectors
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import to_text
from total_recall.core.text.redact import redact

# It acts when its pipe closes, which it also does if we are killed. If we are only stopped, as
# by Ctrl-Z, it acts when the time is up. It has a session of its own, to outlive our group.
_GUARD = """
import os, select, shutil, signal, sys
group = sys.stdin.readline()
if group:
    select.select([sys.stdin], [], [], float(sys.argv[2]))
    try:
        os.killpg(int(group), signal.SIGKILL)
    except OSError:
        pass
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""
_GRACE_SECONDS = 2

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

_OPTIONS = {
    "user.name": "total-recall",
    "user.email": "total-recall@localhost",
    "commit.gpgsign": "false",
    "core.autocrlf": "false",
    "core.symlinks": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.autoDetach": "false",
    # A file resembles only its own last version. Trying others doubles the time of a large push.
    "pack.window": "1",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Inside a git hook, other variables of git would point it at the user's repository.
_KEPT = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH")


class Sandbox:
    """Give it to `run_program`. The program runs in `empty`, inside the private `folder`."""

    def __init__(self, seconds: float) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="total-recall-"))
        self.empty = self.folder / "empty"
        self._guard = subprocess.Popen(
            [sys.executable, "-IS", "-c", _GUARD, self.folder, str(seconds + _GRACE_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.empty.mkdir()

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        self._guard.communicate()

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
        return path

    def hold(self, group: int) -> None:
        assert self._guard.stdin is not None
        self._guard.stdin.write(b"%d\n" % group)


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
    sandbox: "Sandbox | None" = None,
) -> str:
    """Return what the program printed. At a limit, it ends with all that it started.

    With a `sandbox` it runs there, and all that it started ends with the sandbox in any case.
    """
    name = Path(command[0]).name
    with _start(
        command, variables, sandbox.empty if sandbox else folder, stdin is not None
    ) as process:
        try:
            if sandbox:
                sandbox.hold(process.pid)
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


def as_address(typed: str) -> str:
    """What means the same from any folder, and may be stored."""
    if redact(typed) != typed:
        raise BadUsage("the address holds a secret; use an SSH key or git's credential helper")
    is_folder = ":" not in typed.partition("/")[0]
    return os.path.abspath(os.path.expanduser(typed)) if is_folder else typed


def run_git(*arguments: str, folder: Path, seconds: float) -> str:
    """With no hook and no prompt."""
    variables = _NO_PROMPTS | {
        name: value
        for name, value in os.environ.items()
        if name not in _NO_PROMPTS and (not name.startswith("GIT_") or name.startswith(_KEPT))
    }
    options = (part for name, value in _OPTIONS.items() for part in ("-c", f"{name}={value}"))
    return run_program(["git", *options, *arguments], variables, seconds=seconds, folder=folder)
