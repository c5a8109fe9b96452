"""What installing, upgrading or removing a plugin would do to each file and node, and its hash.

Paths are strings that start at the top of the target, which is the workspace or a project. A
plugin's nodes are outside text, which the user approves by approving the plan.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from total_recall.core import limits
from total_recall.core.errors import Failure, explain
from total_recall.core.text import block
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import decode
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.disk import is_executable
from total_recall.core.workspace.files import fingerprint
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import Installed, as_json, read_installed, record_path
from total_recall.core.workspace.plan import Content, Plan
from total_recall.core.workspace.records import Record
from total_recall.extensions.plugins.bundle import (
    MANIFEST,
    SKILL,
    BadPlugin,
    Bundle,
    Manifest,
    fault_in,
)
from total_recall.store.commands.catalogue import plan_add, plan_remove, read_plain_file
from total_recall.store.commands.scopes import Scope
from total_recall.store.commands.script import HARMLESS, RISKS, for_handler, read_header, sha256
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
_VERBS = {"network": "call", "reads": "read", "writes": "change", "programs": "start"}


class FileChange(NamedTuple):
    path: str
    action: Action
    # Digests of the file as it is now and as the plugin ships it. Empty where there is none.
    present: str = ""
    shipped: str = ""
    note: str = ""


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


class Proposal:
    """With no `old` it installs, and with no `bundle` it removes. Making one writes nothing."""

    def __init__(
        self, workspace: Workspace, target: Scope, old: Installed | None, bundle: Bundle | None
    ) -> None:
        self.workspace, self.target, self.old, self.bundle = workspace, target, old, bundle
        self.plan = Plan()
        self.files: list[FileChange] = []
        self.nodes: list[NodeChange] = []
        self._folder = project_folder(target)
        self._seen: dict[str, bytes | None] = {}
        self._installed = read_installed(workspace)
        self._others = [plugin for plugin in self._installed if plugin != old]
        self._vault = fingerprint(workspace.paths.vault)
        self.new = self._install(bundle) if bundle else None
        if old:
            self._take_away(old)
        self._plan_record()
        self._touched_nodes = {
            str(path): sha256(path.read_bytes())
            for path in self.plan.changes
            if path.is_relative_to(workspace.paths.vault) and path.exists()
        }
        self.plan.require(self._require_unchanged)

    @property
    def conflicts(self) -> list[str]:
        found = [f"{file.path}: {file.note}" for file in self.files if file.action == "conflict"]
        for other in self._others:
            shared = other.sources().keys() & (self.new.sources() if self.new else ())
            found += [f"{name}: the plugin {other.name} has it; remove that" for name in shared]
        return sorted(found)

    @cached_property
    def hash(self) -> str:
        """It covers the source, every touched file as it is now and all that the plan shows."""
        source = self.bundle and {
            path: (sha256(data), mode) for path, (data, mode) in self.bundle.contents.items()
        }
        parts = [str(self.target.top), source, self.old, self.new, self.files, self.nodes]
        return sha256(json.dumps([*parts, self._touched_nodes], sort_keys=True))

    def _install(self, bundle: Bundle) -> Installed:
        manifest, top = bundle.manifest, self.target.top
        beside, places = top, ["skills"]
        if self._folder:
            beside, places = self.target.folder.parent, [".agents/skills"]
            if (top / ".claude").exists() or (top / "CLAUDE.md").exists():
                places.append(".claude/skills")
        folder = str(beside.relative_to(top) / "plugins" / manifest.name)
        code = {
            (path := f"{folder}/{name}"): self._plan_file(path, content)
            for name, content in bundle.code.items()
        }
        for name in manifest.commands:
            self._plan_command(manifest, name, folder, code)
        skills = {f"{place}/{name}": one for place in places for name, one in bundle.skills.items()}
        for path, content in skills.items():
            self._plan_file(path, content)
        return Installed(
            *(manifest.name, manifest.version, bundle.address, bundle.commit),
            *(self._folder, self.target.name),
            grants=list(_grants_of(manifest)),
            variables=manifest.access.env,
            commands=list(manifest.commands),
            connectors={
                name: {
                    "script": f"{folder}/{connector.script}",
                    "arguments": list(connector.arguments),
                    "seconds": connector.timeout_seconds,
                }
                for name, connector in manifest.connectors.items()
            },
            skills=[path for path in skills if path.endswith(f"/{SKILL}")],
            files={file.path: file.shipped for file in self.files},
            pinned={path: sha256(data) for path, data in code.items()},
            nodes=self._plan_nodes(manifest.name, bundle.nodes),
        )

    def _decide(self, path: str, wanted: Content | None) -> FileChange:
        change = self._compare(path, wanted)
        for other in self._others:
            if other.folder == self._folder and path in other.files:
                change = change._replace(action="conflict", note=f"it is the plugin {other.name}'s")
        self.files.append(change)
        return change

    def _compare(self, path: str, wanted: Content | None) -> FileChange:
        file = self.target.top / path
        shipped = file_digest(self.target, path, wanted.data if wanted else None)
        try:
            data = self._seen.setdefault(path, read_file(self.target, path))
        except (Failure, OSError) as error:
            return FileChange(path, "conflict" if wanted else "keep", "", shipped, explain(error))
        present = file_digest(self.target, path, data)
        action, note = _action(self.old.files.get(path, "") if self.old else "", present, shipped)
        if action == "unchanged" and wanted and wanted.executable != is_executable(file):
            action, note = "update", "only its mode"
        if action in ("create", "update", "delete"):
            try:
                require_writable(file)
            except Failure as error:
                action, note = "conflict", str(error)
        return FileChange(path, action, present, shipped, note)

    def _plan_file(self, path: str, content: Content) -> bytes:
        """Returns what the file will hold."""
        action = self._decide(path, content).action
        if action in ("create", "update"):
            self.plan.put(self.target.top / path, content.data, executable=content.executable)
            self.plan.shared.update([self.target.top / path] if self._folder else [])
        return self._seen.get(path) or b"" if action == "keep" else content.data

    def _plan_command(
        self, manifest: Manifest, name: str, folder: str, code: dict[str, bytes]
    ) -> None:
        verb, variables = manifest.commands[name], manifest.access.env
        handler, path = f"{folder}/{verb.script}", self._command_file(name)
        try:
            text = for_handler(handler, code, help=verb.help, risk=verb.risk, variables=variables)
        except Failure as error:
            raise Failure(f"{self.target.top / handler}: {error}") from None
        change = self._decide(path, Content(text.encode()))
        if change.action == "keep":
            advice = f"; if it refuses to run, use `total-recall command trust {name}`"
            self.files[-1] = change._replace(note=change.note + advice)
        elif change.action != "conflict":
            if self._seen[path] != text.encode():  # perhaps only in the digests of its files
                self.files[-1] = change._replace(
                    action="update" if change.present else "create",
                    note=f"instruction files will say: {read_header(text).summary}",
                )
            note = f"plugin {manifest.name} {manifest.version}"
            plan_add(self.workspace, self.plan, self.target, name, text, note=note)

    def _command_file(self, name: str) -> str:
        return str(self.target.path(name).relative_to(self.target.top))

    def _plan_nodes(self, plugin: str, new: Mapping[str, Node]) -> dict[str, Record]:
        nodes = _Nodes(VaultTransaction(self.workspace, self.plan), plugin, self.target.name)
        self.nodes = nodes.changes
        return nodes.update(self.old.nodes if self.old else {}, new)

    def _take_away(self, old: Installed) -> None:
        """What the plugin had, and has no more."""
        if not self.new:
            self._plan_nodes(old.name, {})
        commands = {self._command_file(name): name for name in old.commands}
        for path in sorted(old.files.keys() - (self.new.files if self.new else ())):
            action = self._decide(path, None).action
            if path in commands and action in ("delete", "unchanged"):
                plan_remove(self.workspace, self.plan, self.target, commands[path])
            elif action == "delete":
                self.plan.delete(self.target.top / path)

    def _plan_record(self) -> None:
        """Last, so that nothing runs before all its files are there."""
        path = record_path(self.workspace)
        read_plain_file(path, 100 * 2**20)  # refuses a link
        plugins = sorted(filter(None, [*self._others, self.new]), key=lambda p: (p.name, p.folder))
        self.plan.edit(path, lambda _: as_json(plugins) if plugins else None)

    def _require_unchanged(self) -> None:
        for path, data in self._seen.items():
            if read_file(self.target, path) != data:
                raise Failure(f"{self.target.top / path} has just changed; {STALE}")
        if read_installed(self.workspace) != self._installed:
            raise Failure(f"the installed plugins have just changed; {STALE}")
        if self.nodes and fingerprint(self.workspace.paths.vault) != self._vault:
            raise Failure(f"the vault has just changed; {STALE}")


def project_folder(target: Scope) -> str:
    """As the record has it."""
    return str(target.top) if target.kind == "project" else ""


def read_file(target: Scope, path: str) -> bytes | None:
    """Raises a Failure for a link, or for anything else that is no plain file."""
    if path.startswith("/") or ".." in path.split("/"):  # the record was edited
        raise Failure(f"{path} {fault_in(path)}")
    return read_plain_file(target.top / path, limits.PLUGIN_BYTES)


def file_digest(target: Scope, path: str, data: bytes | None) -> str:
    """Without what we keep up to date in it, which is no edit. Empty for no file."""
    if data is None:
        return ""
    if (target.top / path).parent == target.folder:
        return sha256(re.sub(r"(?m)^(# pinned\S*) \w{64}", r"\1", decode(data)[0]))
    if path.endswith(f"/{SKILL}"):
        with contextlib.suppress(Failure):
            return sha256(block.without_block(decode(data)[0]))
    return sha256(data)


def _action(installed: str, present: str, shipped: str) -> tuple[Action, str]:
    """`installed` is the digest that the plugin shipped last time, or empty."""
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


def _grants_of(manifest: Manifest) -> Iterator[str]:
    """Each completes "The plugin may …"."""
    for name, verb in manifest.commands.items():
        risk = "" if verb.risk == HARMLESS else f", which {RISKS[verb.risk]}"
        yield f"add the command `total-recall {name}`{risk}"
    yield from (f"run its connector {name} at every sweep" for name in manifest.connectors)
    for folder in manifest.skills:
        yield f"instruct agents through the skill {PurePosixPath(folder).name}"
    yield from (f"get {name} from .env" for name in manifest.access.env)
    for key, verb_of_key in _VERBS.items():
        yield from (f"{verb_of_key} {what} (declared)" for what in getattr(manifest.access, key))


def stored_digest(node: Node) -> str:
    """Changes with an edit, but not with the status, dates and links that we keep up ourselves."""
    ours = front_matter_of(replace(node, front_matter={}))
    added = {key: value for key, value in node.front_matter.items() if key not in ours}
    words = [node.text, node.category, node.priority, node.modality, node.origin, node.scope]
    numbers = [node.importance, node.confidence, node.half_life_days, node.immutable]
    lists = [node.tags, node.related, node.routes_to_skills]
    added.pop("x_auto_title", None)
    return digest(ascii([words, [*map(float, numbers)], lists, added]), length=64)


class _Nodes:
    """Takes the vault from the nodes that a plugin had to those that it has now."""

    def __init__(self, transaction: VaultTransaction, plugin: str, project: str) -> None:
        self._transaction = transaction
        self._folder = transaction.workspace.paths.vault
        source = {"type": "plugin", "name": plugin}
        self._given: Record = {"project": project, "front_matter": {"source": source}}
        self.changes: list[NodeChange] = []
        self._record: dict[str, Record] = {}

    def update(self, old: Mapping[str, Record], new: Mapping[str, Node]) -> dict[str, Record]:
        shipped = {name: _shipped_digest(node) for name, node in new.items()}
        # The old ones go first, or a new one would contradict the text that it replaces.
        stay = [name for name in old if self._stays(old[name], shipped.get(name, ""))]
        self._record = {name: old[name] for name in stay if name in new}
        for name, node in new.items():
            if name not in stay:
                self._admit(name, node, "update" if name in old else "create")
        self._release({known["id"] for name, known in old.items() if name not in stay})
        return self._record

    def _stays(self, known: Record, shipped: str) -> bool:
        id, file = known["id"], known["file"]
        node = self._transaction.nodes.get(id)
        if node is None and not (self._folder / file).exists():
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
        self._record[name] = {"id": node.id, "file": file, **digests}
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
        return str(node.path.relative_to(self._folder))


def _shipped_digest(node: Node) -> str:
    return digest(ascii([getattr(node, key) for key in _TAKEN]), length=64)


def _fate(outcome: Outcome) -> str:
    rivals = ", ".join(rival.id for rival in outcome.rivals)
    if not outcome.node.is_active:
        return "not in force" + (rivals and f", because it contradicts {rivals}")
    return rivals and f"sets aside {rivals}"
