"""Runs a private copy of the bytes that were checked, with only the variables that it declared."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_leniently, to_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.extensions.commands.process import ending, execute
from total_recall.store.commands.catalogue import (
    Untrusted,
    Verb,
    current_folder,
    how_to_trust,
    read_plain_file,
)
from total_recall.store.commands.scopes import project_scope
from total_recall.store.commands.script import BadScript, as_bytes, interpreter, sha256

_DEPTH = "TOTAL_RECALL_COMMAND_DEPTH"
# No secrets, even if .env repeats them, and few programs work without them.
_EVERYDAY = ("HOME", "PATH", "LANG", "TZ", "TMPDIR", "USER")


class Checked(NamedTuple):
    """A command that may run, with every byte that it runs from."""

    verb: Verb
    files: dict[str, bytes]
    entry: str
    interpreter: list[str]


def check(verb: Verb) -> Checked:
    header = verb.trusted_header()
    if _depth() >= limits.COMMAND_DEPTH:
        raise Failure(
            f"{verb.name} would be the command at depth {limits.COMMAND_DEPTH + 1}, "
            f"and {limits.COMMAND_DEPTH} is the "
            "most; look for one that calls itself"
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
    room = limits.PINNED_BYTES
    for name in verb.valid_header().pinned:
        data = read_plain_file(verb.scope.top / name, limits.PINNED_BYTES)
        if data is None:
            raise BadScript(f"{verb.name} needs {verb.scope.top / name}; restore it")
        if (room := room - len(data)) < 0:
            raise BadScript(
                f"{verb.path} pins over {limits.PINNED_BYTES >> 20} MB; pin fewer files"
            )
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
    verb, output = checked.verb, bytearray()

    def keep(piece: bytes) -> None:
        # It is not stopped: half a deploy is worse than a lost printout.
        output.extend(piece if len(output) <= limits.PROGRAM_OUTPUT_BYTES else b"")

    variables = environment(workspace, verb.valid_header().variables, as_json=as_json)
    folder, command = lay_out(checked)
    try:
        status = execute([*command, *arguments], variables, keep if as_json else None)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    workspace.log(f"{verb.name} of the {verb.scope.label} {ending(status)}")
    if len(output) > limits.PROGRAM_OUTPUT_BYTES:
        raise Failure(
            f"{verb.name} {ending(status)}, but printed over "
            f"{limits.PROGRAM_OUTPUT_BYTES >> 20} MB; "
            "leave out --json"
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
