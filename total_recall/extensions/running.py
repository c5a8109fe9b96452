"""Runs a private copy of the bytes that were checked, with only the variables that it declared."""

import contextlib
import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.programs import ProgramFailed
from total_recall.core.text.encoding import read_leniently, to_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.commands.catalogue import (
    Untrusted,
    Verb,
    current_folder,
    how_to_trust,
    read_plain_file,
)
from total_recall.store.commands.scopes import project_scope
from total_recall.store.commands.script import BadScript, as_bytes, interpreter, sha256

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
_PASSED_ON = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)
# What a pipe can hold, and so the most that an ended process can have left in one.
_PIPE_BYTES = 2**20

# Is given each piece of output, and no bytes now and then while there is none.
Sink = Callable[[bytes], None]

_DEPTH = "TOTAL_RECALL_COMMAND_DEPTH"
# No secrets, even if .env repeats them, and few programs work without them.
_EVERYDAY = ("HOME", "PATH", "LANG", "TZ", "TMPDIR", "USER")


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

    with contextlib.ExitStack() as handlers:
        for number in _PASSED_ON:
            if signal.getsignal(number) != signal.SIG_IGN:
                handlers.callback(signal.signal, number, signal.signal(number, pass_on))
        try:
            process = subprocess.Popen(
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
        with process:
            for missed in early:
                process.send_signal(missed)
            if sink and process.stdout:
                _pump(process, process.stdout, sink)
        return process.returncode


def ending(status: int) -> str:
    return f"exited with status {status}" if status >= 0 else f"was ended by signal {-status}"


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


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


class Checked(NamedTuple):
    """A command that may run, with every byte that it runs from."""

    verb: Verb
    files: dict[str, bytes]
    entry: str
    interpreter: list[str]


def check(verb: Verb) -> Checked:
    header = verb.trusted_header()
    if _depth() >= (most := limits.COMMAND_DEPTH):
        raise Failure(
            f"{verb.name} would be the command at depth {most + 1}, and {most} is the most; "
            "look for one that calls itself"
        )
    files = pinned_files(verb)
    if changed := changed_pins(verb, files):
        raise Untrusted(f"{changed[0]} has changed since it was trusted; {how_to_trust(verb.name)}")
    entry = header.handler or verb.name
    if not header.handler:
        files[entry] = as_bytes(verb.text)
    return Checked(verb, files, entry, interpreter(to_text(files[entry])))


def pinned_files(verb: Verb) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    room = most = limits.PINNED_BYTES
    for name in verb.valid_header().pinned:
        data = read_plain_file(verb.scope.top / name, most)
        if data is None:
            raise BadScript(f"{verb.name} needs {verb.scope.top / name}; restore it")
        if (room := room - len(data)) < 0:
            raise BadScript(f"{verb.path} pins over {most >> 20} MB; pin fewer files")
        files[name] = data
    return files


def changed_pins(verb: Verb, files: Mapping[str, bytes]) -> list[Path]:
    pins = verb.valid_header().pinned
    return [verb.scope.top / name for name in pins if sha256(files[name]) != pins[name]]


def lay_out(checked: Checked) -> tuple[Path, list[str]]:
    """A new folder with the copies, which the caller deletes, and the command line for them."""
    folder = copy_out(checked.files)
    return folder, [*checked.interpreter, str(folder / checked.entry)]


def copy_out(files: Mapping[str, bytes]) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="total-recall-command-"))
    for name, data in files.items():
        copy = folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(data)
        copy.chmod(0o700)
    return folder


def run(
    workspace: Workspace, checked: Checked, arguments: Sequence[str], *, as_json: bool
) -> tuple[int, Any]:
    """The exit status, and with `as_json` what it printed."""
    verb, output, most = checked.verb, bytearray(), limits.PROGRAM_OUTPUT_BYTES

    def keep(piece: bytes) -> None:
        # It is not stopped: half a deploy is worse than a lost printout.
        output.extend(piece if len(output) <= most else b"")

    variables = environment(workspace, verb.valid_header().variables, as_json=as_json)
    folder, command = lay_out(checked)
    try:
        status = execute([*command, *arguments], variables, keep if as_json else None)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    workspace.log(f"{verb.name} of the {verb.scope.label} {ending(status)}")
    if len(output) > most:
        raise Failure(
            f"{verb.name} {ending(status)}, but printed over {most >> 20} MB; leave out --json"
        )
    return status, _as_data(bytes(output))


def granted_variables(workspace: Workspace, declared: Sequence[str]) -> dict[str, str]:
    # A value of .env can be in our own environment too, if a command that declared it calls us.
    variables = {
        name: value
        for name, value in os.environ.items()
        if name in _EVERYDAY or workspace.dotenv.get(name) != value
    }
    return variables | {key: workspace.dotenv[key] for key in declared if key in workspace.dotenv}


def environment(workspace: Workspace, declared: Sequence[str], *, as_json: bool) -> dict[str, str]:
    variables = granted_variables(workspace, declared)
    folder, ours = current_folder(), str(_program_folder(workspace))
    path = (variables.get("PATH") or os.defpath).split(os.pathsep)
    return variables | {
        "PATH": os.pathsep.join(dict.fromkeys([ours, *path])),
        "TOTAL_RECALL_WORKSPACE": str(workspace.root),
        "TOTAL_RECALL_PROJECT": str(project_scope(folder).top) if folder else "",
        "TOTAL_RECALL_JSON": "1" if as_json else "",
        _DEPTH: str(_depth() + 1),
    }


def _program_folder(workspace: Workspace) -> Path:
    """Holds `total-recall` alone. Our Python's own folder would also change what `python3` is."""
    program = workspace.paths.derived / "bin" / "total-recall"
    text = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m total_recall "$@"\n'
    if read_leniently(program) != text or not os.access(program, os.X_OK):
        plan = Plan()
        plan.put(program, text.encode(), executable=True)
        workspace.commit(plan)
    return program.parent


def _depth() -> int:
    written = os.environ.get(_DEPTH, "")
    return int(written) if written.isdecimal() else 0


def _as_data(output: bytes) -> Any:
    text = output.decode(errors="replace")
    try:
        data = json.loads(text.removeprefix("\ufeff"))
        json.dumps([[data]], allow_nan=False)  # Python reads NaN, which the envelope cannot hold
    except (ValueError, RecursionError):
        return text
    return data
