"""Which command a name stands for in a folder. Files are read here, and never run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.spelling import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.commands.built_in import BUILT_IN_COMMANDS
from total_recall.store.commands.scopes import (
    Scope,
    all_groups,
    machine_scope,
    members,
    scopes_at,
)
from total_recall.store.commands.script import BadScript, Header, read_header, sha256
from total_recall.store.commands.store import read_script, trusted_digests, trusted_tops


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
