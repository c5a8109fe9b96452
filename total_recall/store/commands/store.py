"""Reads commands' files, and plans their changes together with their versions and their trust."""

import json
import os
import stat
from collections.abc import Callable
from pathlib import Path

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import decode, read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_json
from total_recall.store.commands.scopes import Scope, commands_folder, trust_path
from total_recall.store.commands.script import BadScript, as_bytes, read_header, sha256


def plan_add(
    workspace: Workspace, plan: Plan, scope: Scope, name: str, text: str, *, note: str = "created"
) -> None:
    """Add or replace a command, and trust it. What it replaces is kept as a version."""
    text = decode(as_bytes(text))[0]
    read_header(text)
    plan_version(workspace, plan, scope, name, text, note)
    plan_trust(workspace, plan, scope, name, text)


def plan_remove(workspace: Workspace, plan: Plan, scope: Scope, name: str) -> None:
    """Its versions stay, with any edit by hand, so `rollback` brings it back."""
    plan_version(workspace, plan, scope, name, None, "")
    _change_trust(workspace, plan, scope, name, lambda _: [])


def plan_version(
    workspace: Workspace, plan: Plan, scope: Scope, name: str, text: str | None, note: str
) -> None:
    if len(as_bytes(text or "")) > limits.SCRIPT_BYTES:
        raise BadScript(_too_large(name, limits.SCRIPT_BYTES))
    read_script(scope, name)  # refuses a link, and a file that no version could keep
    now = stamp(workspace.now())

    def record(history: str) -> str:
        known = _versions(history)
        # Read under the write lock, so that an edit made a moment ago is kept too.
        for script, why in {read_script(scope, name): "found in the file", text: note}.items():
            if script and not (known and known[-1]["text"] == script):
                number = known[-1]["version"] + 1 if known else 1
                known.append({"version": number, "time": now, "note": why, "text": script})
        # In ASCII, because a script's bytes need not be UTF-8.
        return "".join(f"{json.dumps(version)}\n" for version in known[-limits.COMMAND_VERSIONS :])

    plan.edit(history_path(workspace, scope, name), record)
    plan.edit(scope.path(name), lambda _: text)
    if scope.kind == "project":
        plan.shared.add(scope.path(name))


def plan_trust(workspace: Workspace, plan: Plan, scope: Scope, name: str, text: str) -> None:
    """Earlier texts stay trusted: each branch and worktree may have its own."""
    new = sha256(text)
    _change_trust(workspace, plan, scope, name, lambda old: [*(d for d in old if d != new), new])


def trusted_digests(workspace: Workspace, scope: Scope, name: str) -> list[str]:
    return _digests(read_json(trust_path(workspace)), scope, name)


def trusted_tops(workspace: Workspace) -> list[Path]:
    """A checkout of each project in which a command was trusted."""
    entries = read_json(trust_path(workspace)).values()
    return [
        Path(str(each["path"])) for each in entries if isinstance(each, dict) and "path" in each
    ]


def versions(workspace: Workspace, scope: Scope, name: str) -> list[Record]:
    """Oldest first, each with `version`, `time`, `note` and `text`."""
    return _versions(read_text(history_path(workspace, scope, name)))


def history_path(workspace: Workspace, scope: Scope, name: str) -> Path:
    place = digest(scope.name) if scope.kind == "project" else scope.name
    folder = commands_folder(workspace) / "history" / scope.kind / place
    return folder / f"{scope.path(name).name}.jsonl"


def read_script(scope: Scope, name: str) -> str | None:
    """Without a byte-order mark or CRLF, which git and editors add and interpreters trip over."""
    data = read_plain_file(scope.path(name), limits.SCRIPT_BYTES)
    return None if data is None else decode(data)[0]


def read_plain_file(path: Path, most_bytes: int) -> bytes | None:
    """Whoever wrote a repository chose where its links lead, so none is followed."""
    if os.path.realpath(path) != str(path):
        raise BadScript(f"{path} is a link, or lies behind one; put the real thing in its place")
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise BadScript(f"{path} is not a plain file; move it away")
    with open(descriptor, "rb") as file:
        data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise BadScript(_too_large(path, most_bytes))
    return data


def _too_large(name: object, most_bytes: int) -> str:
    return f"{name} is over the limit of {most_bytes >> 20} MB; keep its data in another file"


def _versions(history: str) -> list[Record]:
    kinds = {"version": int, "time": str, "note": str, "text": str}
    records = filter(None, map(parse_record, history.split("\n")))
    return [r for r in records if all(isinstance(r.get(key), kinds[key]) for key in kinds)]


def _digests(trust: Record, scope: Scope, name: str) -> list[str]:
    found = _entry(trust, scope).get("commands")
    digests = found.get(name) if isinstance(found, dict) else None
    return digests if isinstance(digests, list) else []


def _entry(trust: Record, scope: Scope) -> Record:
    found = trust.get(scope.name)
    return found if isinstance(found, dict) else {}


def _change_trust(
    workspace: Workspace,
    plan: Plan,
    scope: Scope,
    name: str,
    change: Callable[[list[str]], list[str]],
) -> None:
    def edit(text: str) -> str:
        trust = parse_record(text) or {}
        others = _entry(trust, scope).get("commands")
        commands = others if isinstance(others, dict) else {}
        commands[name] = change(_digests(trust, scope, name))[-limits.COMMAND_VERSIONS :]
        trust[scope.name] = {"path": str(scope.top), "commands": commands}
        return json.dumps(trust, indent=1) + "\n"

    # What is in the workspace is the user's own, like the settings, which can run programs too.
    if scope.kind == "project":
        plan.edit(trust_path(workspace), edit)
