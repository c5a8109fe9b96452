"""Creating, reading, trusting and removing the user's commands, and grouping projects."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import aligned, counted
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import as_folder, name_of
from total_recall.core.workspace.records import Record
from total_recall.extensions.running import changed_pins, pinned_files
from total_recall.store.commands import catalogue
from total_recall.store.commands.catalogue import (
    NoSuchCommand,
    Verb,
    command_versions,
    plan_add,
    plan_remove,
    plan_version,
    read_script,
    trusted_digests,
)
from total_recall.store.commands.scopes import Scope, all_groups, member_on, members, members_path
from total_recall.store.commands.script import BadScript, read_header, sha256, visible, with_pins


def create(workspace: Workspace, scope: Scope, name: str, text: str) -> Report:
    plan = Plan()
    try:
        header = read_header(text)
    except BadScript as error:
        raise BadScript(f"{name} was not created: {error}") from None
    plan_add(workspace, plan, scope, name, text)
    earlier = read_script(scope, name)
    warnings = catalogue.shadow_warnings(workspace, scope, name)
    if redact(readable := visible(text)) != readable:
        warnings.append("the script seems to hold a secret; move it to .env and name it with --env")
    workspace.commit(plan)
    for warning in warnings:
        workspace.warn(warning)
    verb = Verb(name, scope, text, header, "", is_trusted=True, is_known=True)
    action = _did(workspace, "Replace" if earlier else "Create")
    lines = [f"{action} `{verb.call}` for the {scope.label}: {verb.path}"]
    if earlier and earlier != text:
        lines.append(f"`{_rollback_line(scope, name)}` brings back what it replaces.")
    return Report("\n".join(lines), verb.as_data())


def list_commands(workspace: Workspace, folder: Path | None) -> Report:
    verbs = catalogue.all_verbs(workspace, folder)
    winners = catalogue.winners(verbs)
    rows = [("NAME", "SCOPE", "RISK", "HELP")]
    for verb in verbs:
        scope = verb.scope.label if verb.scope.kind == "group" else verb.scope.kind
        risk = verb.header.risk if verb.header else "?"
        rows.append((verb.name, scope, risk, _remark(verb, verb in winners)))
    data = [verb.as_data() | {"shadowed": verb not in winners} for verb in verbs]
    nothing = "There are no commands here; `total-recall command create NAME FILE` adds one."
    return Report(_table(rows) if verbs else nothing, data)


def show(workspace: Workspace, scopes: Sequence[Scope], name: str, version: int | None) -> Report:
    if version is not None:
        found = _version(_history(workspace, scopes, name)[1], name, version)
        return Report(visible(found["text"]).removesuffix("\n"), found)
    verb = catalogue.named(workspace, scopes, name)[0]
    data = verb.as_data() | {"sha256": sha256(verb.text), "text": verb.text}
    return Report(_description(verb), data)


def trust(
    workspace: Workspace, scopes: Sequence[Scope], name: str, confirm: Callable[[str], None]
) -> Report:
    verb = catalogue.named(workspace, scopes, name)[0]
    files = pinned_files(verb)
    changed = changed_pins(verb, files)
    if verb.is_trusted and not changed:
        return Report(f"{verb.path} is trusted already.", verb.as_data())
    notes = [f"Changed, so read it too: {path}" for path in changed]
    notes += catalogue.shadow_warnings(workspace, verb.scope, name)
    if not workspace.dry_run:
        confirm("\n\n".join([_description(verb), *map(visible, notes)]))
    plan = Plan()
    plan_add(workspace, plan, verb.scope, name, with_pins(verb.text, files), note="trusted")
    workspace.commit(plan)
    text = f"{_did(workspace, 'Trust')} {verb.path}, for as long as it stays the same."
    return Report(text, verb._replace(is_trusted=True).as_data())


def remove(workspace: Workspace, scopes: Sequence[Scope], name: str) -> Report:
    verb = catalogue.named(workspace, scopes, name)[0]
    plan = Plan()
    plan_remove(workspace, plan, verb.scope, name)
    workspace.commit(plan)
    again = _rollback_line(verb.scope, name)
    text = f"{_did(workspace, 'Remove')} {verb.path}. `{again}` brings it back."
    return Report(text, verb.as_data())


def history(workspace: Workspace, scopes: Sequence[Scope], name: str) -> Report:
    scope, versions = _history(workspace, scopes, name)
    current = read_script(scope, name)
    in_force = max((each["version"] for each in versions if each["text"] == current), default=None)
    data: list[Record] = [
        {key: each[key] for key in ("version", "time", "note")}
        | {"sha256": sha256(each["text"]), "current": each["version"] == in_force}
        for each in versions
    ]
    rows = [(str(d["version"]), d["time"], d["note"] + " (current)" * d["current"]) for d in data]
    unsaved = "The file has a text of its own, which is kept as a version when it is replaced."
    lines = [_table(rows), unsaved if current and not in_force else ""]
    return Report("\n".join(filter(None, lines)), data)


def rollback(
    workspace: Workspace, scopes: Sequence[Scope], name: str, version: int | None
) -> Report:
    """It grants no trust: a version may be a stranger's text that was replaced."""
    scope, versions = _history(workspace, scopes, name)
    current = read_script(scope, name)
    if version is None:
        version = max((each["version"] for each in versions if each["text"] != current), default=0)
        if not version:
            raise BadUsage(f"{name} has no earlier version")
    text, plan = _version(versions, name, version)["text"], Plan()
    plan_version(workspace, plan, scope, name, text, f"rolled back to {version}")
    workspace.commit(plan)
    lines = [f"{_did(workspace, 'Restore')} version {version} of {scope.path(name)}."]
    if scope.kind == "project" and sha256(text) not in trusted_digests(workspace, scope, name):
        lines.append(f"It is not trusted; {catalogue.how_to_trust(name)}.")
    return Report("\n".join(lines), {"name": name, "path": scope.path(name), "version": version})


def list_groups(workspace: Workspace) -> Report:
    groups = {group.name: members(group) for group in all_groups(workspace)}
    rows = [(name, ", ".join(projects) or "(no projects)") for name, projects in groups.items()]
    nothing = "There are no groups; `total-recall command group NAME DIR...` makes one."
    data = [{"name": name, "projects": projects} for name, projects in groups.items()]
    return Report(_table(rows) or nothing, data)


def change_group(
    workspace: Workspace, group: Scope, folders: Sequence[str], *, leave: bool
) -> Report:
    present = members(group)
    # A project that is gone can still leave, under the name that the list gives it.
    projects = [typed if typed in present else name_of(as_folder(typed)) for typed in folders]
    for typed, project in zip(folders, projects, strict=True):
        if leave and project not in present:
            raise BadUsage(f"{typed} is not in the {group.label}")
        if typed not in present and not leave and not os.path.isdir(os.path.expanduser(typed)):
            raise BadUsage(f"{typed!r} is not a folder")

    def edit(text: str) -> str | None:
        kept = [line for line in text.splitlines() if member_on(line) not in projects]
        lines = kept if leave else [*kept, *dict.fromkeys(projects)]
        return "".join(f"{line}\n" for line in lines) or None

    plan = Plan()
    if projects:
        plan.edit(members_path(group), edit)
    workspace.commit(plan)
    now = (edit("\n".join(present)) or "").splitlines()
    head = f"The {group.label} {'would have' if workspace.dry_run else 'has'}"
    text = "\n  ".join([f"{head} {counted(len(now), 'project')}.", *now])
    return Report(text, {"name": group.name, "projects": now})


def _history(
    workspace: Workspace, scopes: Sequence[Scope], name: str
) -> tuple[Scope, list[Record]]:
    """Of the nearest command, or else of the nearest that was removed."""
    for scope in sorted(scopes, key=lambda scope: name not in scope.names()):
        if (versions := command_versions(workspace, scope, name)) or name in scope.names():
            return scope, versions
    raise NoSuchCommand(name, (other for scope in scopes for other in scope.names()))


def _version(versions: Sequence[Record], name: str, number: int) -> Record:
    for each in versions:
        if each["version"] == number:
            return each
    raise BadUsage(f"{name} has no version {number}; see `total-recall command history {name}`")


def _description(verb: Verb) -> str:
    rows = [("File:", str(verb.path)), ("Scope:", verb.scope.label)]
    rows.append(("Trusted:", "yes" if verb.is_trusted else "no"))
    if verb.header:
        rows.append(("Risk:", verb.header.risk))
        rows.append(("From .env:", ", ".join(verb.header.variables) or "nothing"))
    else:
        rows.append(("Problem:", verb.problem))
    return visible(f"{_table(rows)}\n\n{verb.text}").rstrip("\n")


def _remark(verb: Verb, wins: bool) -> str:
    if not verb.is_trusted:
        return "(not trusted)"
    if not verb.header:
        return f"(broken: {verb.problem})"
    if not wins:
        return f"(shadowed) {verb.header.summary}"
    is_hidden = verb.call != f"total-recall {verb.name}"
    return f"(only as `{verb.call}`) " * is_hidden + verb.header.summary


def _rollback_line(scope: Scope, name: str) -> str:
    """With the scope, since a nearer command may have the same name."""
    value = {"project": [str(scope.top)], "group": [scope.name], "machine": []}[scope.kind]
    return shlex.join(["total-recall", "command", "rollback", name, f"--{scope.kind}", *value])


def _did(workspace: Workspace, action: str) -> str:
    return f"Would {action.lower()}" if workspace.dry_run else f"{action.removesuffix('e')}ed"


def _table(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(aligned(rows))
