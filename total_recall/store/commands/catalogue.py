"""Which command a name stands for in a folder, with its versions and trust. None is run here."""

import json
import os
import stat
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import decode, read_text
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_json
from total_recall.store.commands.scopes import (
    BUILT_IN_COMMANDS,
    Scope,
    all_groups,
    commands_folder,
    machine_scope,
    members,
    scopes_at,
    trust_path,
)
from total_recall.store.commands.script import BadScript, Header, as_bytes, read_header, sha256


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


def command_versions(workspace: Workspace, scope: Scope, name: str) -> list[Record]:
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


class Untrusted(Failure):
    code = "untrusted"


class NoSuchCommand(BadUsage):
    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(f"{name} is not a command{suggestion(name, known)}")


class Verb(NamedTuple):
    """A file as it was read once. Only this text is checked, shown and run."""

    name: str
    scope: Scope
    text: str
    # None if there is a problem.
    header: Header | None
    problem: str
    is_trusted: bool
    # Whether the user ever trusted a text of this name in this place.
    is_known: bool

    @property
    def path(self) -> Path:
        return self.scope.path(self.name)

    @property
    def call(self) -> str:
        way = "command run " if self.name in BUILT_IN_COMMANDS else ""
        return f"total-recall {way}{self.name}"

    def valid_header(self) -> Header:
        if self.header is None:
            raise BadScript(self.problem)
        return self.header

    def trusted_header(self) -> Header:
        header = self.valid_header()
        if not self.is_trusted:
            state = "has changed since you trusted it" if self.is_known else "is not trusted"
            raise Untrusted(f"{self.path} {state}; {how_to_trust(self.name)}")
        return header

    def as_data(self) -> Record:
        """The help of an untrusted command is somebody else's text, so it is left out."""
        header = self.header
        return {
            "name": self.name,
            "scope": self.scope.kind,
            "group": self.scope.name if self.scope.kind == "group" else None,
            "path": str(self.path),
            "help": header.help if header and self.is_trusted else None,
            "risk": header and header.risk,
            "env": list(header.variables) if header else [],
            "trusted": self.is_trusted,
            "problem": self.problem or None,
        }


def how_to_trust(name: str) -> str:
    return f"to read and allow it, run `total-recall command trust {name}`"


def current_folder() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:
        return None


def read_verb(workspace: Workspace, scope: Scope, name: str) -> Verb:
    text, header, problem = "", None, ""
    try:
        text = read_script(scope, name) or ""
        header = read_header(text)
    except (BadScript, OSError) as error:
        problem = explain(error)
        problem = problem if str(scope.path(name)) in problem else f"{scope.path(name)}: {problem}"
    if scope.kind != "project":
        return Verb(name, scope, text, header, problem, is_trusted=True, is_known=True)
    trusted = trusted_digests(workspace, scope, name)
    return Verb(name, scope, text, header, problem, sha256(text) in trusted, bool(trusted))


def all_verbs(workspace: Workspace, folder: Path | None) -> list[Verb]:
    """By name. Of each name, the one that wins comes first."""
    scopes = scopes_at(workspace, folder)
    verbs = [read_verb(workspace, scope, name) for scope in scopes for name in scope.names()]
    return sorted(verbs, key=_precedence)


def winners(verbs: Sequence[Verb]) -> list[Verb]:
    first: dict[str, Verb] = {}
    for verb in verbs:
        first.setdefault(verb.name, verb)
    return list(first.values())


def named(workspace: Workspace, scopes: Sequence[Scope], name: str) -> list[Verb]:
    """Nearest first."""
    found = [read_verb(workspace, scope, name) for scope in scopes if name in scope.names()]
    if not found:
        raise NoSuchCommand(name, (other for scope in scopes for other in scope.names()))
    return found


def to_run(workspace: Workspace, folder: Path | None, name: str) -> Verb:
    nearest, *_ = found = named(workspace, scopes_at(workspace, folder), name)
    winner = min(found, key=_precedence)
    if winner is not nearest:
        workspace.warn(
            f"using the {name} of the {winner.scope.label}, because {nearest.path} is not trusted; "
            + how_to_trust(name)
        )
    return winner


def shadow_warnings(workspace: Workspace, scope: Scope, name: str) -> list[str]:
    """What a command of this name in this scope hides, and what hides it."""
    warnings = []
    if name in BUILT_IN_COMMANDS:
        warnings.append(
            f"{name} is a built-in command, which shadows this one; "
            f"run yours with `total-recall command run {name}`"
        )
    for scopes in _views(workspace, scope):
        place = [each.folder for each in scopes].index(scope.folder)
        for number, other in enumerate(scopes):
            if number != place and name in other.names():
                verb = "shadows" if place < number else "is shadowed by"
                warnings.append(f"this {name} {verb} that of the {other.label}")
    return list(dict.fromkeys(warnings))


def _precedence(verb: Verb) -> tuple[str, bool]:
    """A stranger's file hides nothing. One that has changed does: another must not run for it."""
    return verb.name, not verb.is_known


def _views(workspace: Workspace, scope: Scope) -> list[list[Scope]]:
    """The scopes that hold together with this one, in each place that we know of."""
    if scope.kind == "project":
        return [scopes_at(workspace, scope.top)]
    machine, groups = machine_scope(workspace), all_groups(workspace)
    if scope.kind == "group":
        own = set(members(scope))
        groups = [group for group in groups if group == scope or own & set(members(group))]
    tops = [*trusted_tops(workspace), *filter(None, [current_folder()])]
    views = [[*groups, machine], *(scopes_at(workspace, top) for top in tops)]
    return [view for view in views if scope in view]
