"""The workspace or project that a plugin goes into, and what becomes of each file and node there.

Its nodes are outside text, which the user approves by approving the plan.
"""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text import block
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import decode
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import Installed
from total_recall.core.workspace.plan import Content, Plan
from total_recall.core.workspace.records import Record
from total_recall.extensions.plugins.bundle import SKILL
from total_recall.extensions.plugins.manifest import MANIFEST, BadPlugin, fault_in
from total_recall.store.commands.catalogue import read_plain_file
from total_recall.store.commands.scopes import Scope, machine_scope, project_scope
from total_recall.store.commands.script import sha256
from total_recall.store.vault.admission import Outcome, VaultTransaction
from total_recall.store.vault.node import Node
from total_recall.store.vault.node_file import front_matter_of

STALE = "make a new plan and read it. Nothing was changed"

Action = Literal["create", "update", "delete", "unchanged", "keep", "conflict"]

# What a plugin may say about a node. Its scope, its origin and what it replaces are not among them.
_TAKEN = (
    *("body", "title", "category", "status", "priority", "modality", "importance", "confidence"),
    *("tags", "related", "routes_to_skills", "half_life_days"),
)


class Target:
    """Paths are strings that start at `top`."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.top = scope.top
        self.is_project = scope.kind == "project"
        # As the record has them.
        self.folder = str(self.top) if self.is_project else ""
        self.project = scope.name
        self._seen: dict[str, bytes | None] = {}

    def code_folder(self, plugin: str) -> str:
        beside = self.scope.folder.parent if self.is_project else self.top
        return str(beside.relative_to(self.top) / "plugins" / plugin)

    def command_file(self, name: str) -> str:
        return str(self.scope.path(name).relative_to(self.top))

    def skill_folders(self) -> list[str]:
        if not self.is_project:
            return ["skills"]
        uses_claude = any((self.top / name).exists() for name in (".claude", "CLAUDE.md"))
        return [".agents/skills", *[".claude/skills"] * uses_claude]

    def read(self, path: str) -> bytes | None:
        """Raises a Failure for a link, or for anything else that is no plain file."""
        if path not in self._seen:
            self._seen[path] = self._read(path)
        return self._seen[path]

    def require_unchanged(self) -> None:
        for path, data in self._seen.items():
            if self._read(path) != data:
                raise Failure(f"{self.top / path} has just changed; {STALE}")

    def digest(self, path: str, data: bytes | None) -> str:
        """Of a file without what we keep up to date in it, which is no edit. Empty for no file."""
        if data is None:
            return ""
        if (self.top / path).parent == self.scope.folder:
            return sha256(re.sub(r"(?m)^(# pinned\S*) \w{64}", r"\1", decode(data)[0]))
        if path.endswith(f"/{SKILL}"):
            with contextlib.suppress(Failure):
                return sha256(block.without_block(decode(data)[0]))
        return sha256(data)

    def _read(self, path: str) -> bytes | None:
        if path.startswith("/") or ".." in path.split("/"):  # the record was edited
            raise Failure(f"{path} {fault_in(path)}")
        return read_plain_file(self.top / path, limits.PLUGIN_BYTES)


def find_target(workspace: Workspace, project: Path | None) -> Target:
    if project is None:
        return Target(machine_scope(workspace))
    scope = project_scope(project)
    if scope.top != project.resolve():  # or files would land outside the folder that was named
        raise BadUsage(f"{project} lies inside the project {scope.top}; give --project that folder")
    return Target(scope)


def target_of(workspace: Workspace, plugin: Installed) -> Target:
    if not plugin.folder:
        return Target(machine_scope(workspace))
    # From the record: the project may have lost its folder, or gained a repository around it.
    top = Path(plugin.folder)
    found = project_scope(top)
    return Target(Scope("project", plugin.project, top, top / found.folder.relative_to(found.top)))


class FileChange(NamedTuple):
    path: str
    action: Action
    # Digests of the file as it is now and as the plugin ships it. Empty where there is none.
    present: str = ""
    shipped: str = ""
    note: str = ""


def decide(target: Target, path: str, installed: str, wanted: Content | None) -> FileChange:
    """`installed` is the digest that the plugin shipped last time, or empty."""
    shipped = target.digest(path, wanted.data if wanted else None)
    try:
        present = target.digest(path, target.read(path))
    except (Failure, OSError) as error:
        return FileChange(path, "conflict" if wanted else "keep", "", shipped, explain(error))
    action, note = _action(installed, present, shipped)
    if (
        action == "unchanged"
        and wanted
        and wanted.executable != disk.is_executable(target.top / path)
    ):
        action, note = "update", "only its mode"
    if action in ("create", "update", "delete"):
        try:
            require_writable(target.top / path)
        except Failure as error:
            action, note = "conflict", str(error)
    return FileChange(path, action, present, shipped, note)


def _action(installed: str, present: str, shipped: str) -> tuple[Action, str]:
    if present == shipped:
        return "unchanged", ""
    if not present:
        return "create", "it was deleted here" if installed else ""
    if present == installed:
        return "update" if shipped else "delete", ""
    if not installed:
        return "conflict", "another file is there; move it away"
    if not shipped:
        return "keep", "edited here, so it stays"
    if shipped == installed:
        return "keep", "edited here, and used as it is"
    return "keep", "edited here, so the plugin's new version is NOT taken"


class NodeChange(NamedTuple):
    id: str
    # create, update, delete, unchanged, keep or skip
    action: str
    # The file, from the vault's folder.
    path: str = ""
    # All that a node says, if it is to be written.
    text: str = ""
    is_rule: bool = False
    note: str = ""


def stored_digest(node: Node) -> str:
    """Changes with an edit, but not with the status, dates and links that we keep up ourselves."""
    ours = front_matter_of(replace(node, front_matter={}))
    added = {key: value for key, value in node.front_matter.items() if key not in ours}
    words = [node.text, node.category, node.priority, node.modality, node.origin, node.scope]
    numbers = [node.importance, node.confidence, node.half_life_days, node.immutable]
    lists = [node.tags, node.related, node.routes_to_skills]
    added.pop("x_auto_title", None)
    return digest(ascii([words, [*map(float, numbers)], lists, added]), length=64)


class Nodes:
    """Takes the vault from the nodes that a plugin had to those that it has now."""

    def __init__(self, workspace: Workspace, plan: Plan, plugin: str, project: str) -> None:
        self._workspace = workspace
        self._transaction = VaultTransaction(workspace, plan)
        source = {"type": "plugin", "name": plugin}
        self._given: Record = {"project": project, "front_matter": {"source": source}}
        self.changes: list[NodeChange] = []
        self.record: dict[str, Record] = {}

    def update(self, old: Mapping[str, Record], new: Mapping[str, Node]) -> None:
        shipped = {name: _shipped_digest(node) for name, node in new.items()}
        # The old ones go first, or a new one would contradict the text that it replaces.
        stay = [name for name in old if self._stays(old[name], shipped.get(name, ""))]
        self.record = {name: old[name] for name in stay if name in new}
        for name, node in new.items():
            if name not in stay:
                self._admit(name, node, "update" if name in old else "create")
        self._release({known["id"] for name, known in old.items() if name not in stay})

    def _stays(self, known: Record, shipped: str) -> bool:
        id, file = known["id"], known["file"]
        node = self._transaction.nodes.get(id)
        if node is None and not (self._workspace.paths.vault / file).exists():
            change = NodeChange(id, "skip", note="you erased it, so it does not come back")
            self.changes += [change] if shipped else []
        elif node is None or stored_digest(node) != known["stored"]:
            missed = ", so the plugin's new version is NOT taken"
            note = "edited here" + missed * (shipped not in ("", known["shipped"]))
            self.changes.append(NodeChange(id, "keep", file, note=note))
        elif shipped == known["shipped"]:
            self.changes.append(NodeChange(id, "unchanged", file))
        else:
            self._transaction.drop(id)
            self.changes += [] if shipped else [NodeChange(id, "delete", self._file(node))]
            return False
        return True

    def _admit(self, name: str, shipped: Node, action: str) -> None:
        """It meets the vault unapproved, so that it unseats nothing of the user's or an agent's."""
        fields = {key: getattr(shipped, key) for key in _TAKEN} | self._given
        known = set(self._transaction.nodes)
        try:
            outcome = self._transaction.admit(Node(id=name, origin="external", **fields))
        except Failure as error:
            raise BadPlugin(f"{MANIFEST}: nodes: {shipped.path}: {error}") from None
        node = outcome.node
        if node.id in known or node.id not in self._transaction.nodes:
            note = "you rejected it" if outcome.action == "rejected" else "the vault has it already"
            instead = "delete" if action == "update" else "skip"
            self.changes.append(NodeChange(name, instead, note=note))
            return
        if node.is_active:
            node = self._transaction.change(node.id, verified=True, priority=shipped.priority)
        file = self._file(node)
        digests = {"shipped": _shipped_digest(shipped), "stored": stored_digest(node)}
        self.record[name] = {"id": node.id, "file": file, **digests}
        self.changes.append(
            NodeChange(node.id, action, file, node.text, node.is_invariant, _fate(outcome))
        )

    def _release(self, gone: set[str]) -> None:
        """What waited for the user because it contradicted one of these has another try."""
        for node in list(self._transaction.nodes.values()):
            if node.status == "draft" and gone.intersection(node.contradicts):
                now = self._transaction.reconsider(node)
                note = _fate(now) or "in force, now that the plugin no longer contradicts it"
                self.changes.append(NodeChange(node.id, "update", self._file(node), note=note))

    def _file(self, node: Node) -> str:
        return str(node.path.relative_to(self._workspace.paths.vault))


def _shipped_digest(node: Node) -> str:
    return digest(ascii([getattr(node, key) for key in _TAKEN]), length=64)


def _fate(outcome: Outcome) -> str:
    rivals = ", ".join(rival.id for rival in outcome.rivals)
    if not outcome.node.is_active:
        return "not in force" + (rivals and f", because it contradicts {rivals}")
    return rivals and f"sets aside {rivals}"
