"""A plugin's nodes. They are outside text, which the user approves by approving the plan."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.extensions.plugins.manifest import MANIFEST
from total_recall.extensions.plugins.names import BadPlugin
from total_recall.store.vault.admission import Outcome, VaultTransaction
from total_recall.store.vault.node import Node
from total_recall.store.vault.node_file import front_matter_of

# What a plugin may say about a node. Its scope, its origin and what it replaces are not among them.
_TAKEN = (
    *("body", "title", "category", "status", "priority", "modality", "importance", "confidence"),
    *("tags", "related", "routes_to_skills", "half_life_days"),
)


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
