"""Takes in what teammates shared. It is outside text until the user approves it."""

from collections import defaultdict
from dataclasses import replace

from total_recall.core.errors import BadUsage
from total_recall.core.text.values import number
from total_recall.core.workspace.records import Record
from total_recall.sharing.team_file import TeamFile, candidate_of, revision_of, version_in
from total_recall.store.admission.admit import VaultTransaction
from total_recall.store.admission.candidates import cleaned
from total_recall.store.admission.conflicts import conflicts_of
from total_recall.store.erase.team_copies import SHARED_AS, shared_id
from total_recall.store.vault.node import Node

# What a node said, and in which revision, when it was shared or arrived.
VERSION = "x_shared_version"
REVISION = "x_shared_revision"
FROM_TEAM = "x_from_team"


def marks(node: Node, id: str, revision: int) -> Record:
    return {SHARED_AS: id, VERSION: version_in(node), REVISION: str(revision)}


def revision_in(node: Node) -> int:
    return int(number(node.front_matter.get(REVISION), 0, 10**9, 0))


def is_standing(node: Node) -> bool:
    return node.status in ("active", "draft")


def is_teammates(node: Node) -> bool:
    return FROM_TEAM in node.front_matter and node.origin == "external"


def shared_nodes(transaction: VaultTransaction, project: str) -> dict[str, list[Node]]:
    """By their id in the team file."""
    found = defaultdict(list)
    for node in transaction.nodes.values():
        if node.project == project and shared_id(node):
            found[shared_id(node)].append(node)
    return found


def take_in(transaction: VaultTransaction, team: TeamFile, project: str) -> list[Node]:
    """Returns the nodes that are new."""
    workspace = transaction.workspace
    shared, arrived = shared_nodes(transaction, project), []
    for place, row in team.latest():
        try:
            node = cleaned(candidate_of(row, project), workspace.now())
        except (ValueError, BadUsage) as error:
            workspace.warn(f"{place} was skipped: {error}")
            continue
        id, revision = row["id"], revision_of(row)
        earlier = [transaction.nodes[one.id] for one in shared[id]]
        if _is_known(node, revision, earlier) or any(
            map(is_standing, transaction.planned.twins(node))
        ):
            continue
        node = replace(node, front_matter=marks(node, id, revision) | {FROM_TEAM: True})
        outcome = transaction.admit(_placed(transaction, node, earlier))
        if outcome.action not in ("rejected", "empty", "merged"):
            arrived.append(outcome.node)
    return arrived


def _is_known(node: Node, revision: int, earlier: list[Node]) -> bool:
    """An older revision comes with an older branch."""
    return any(
        revision_in(old) > revision
        or (revision_in(old) == revision and old.front_matter.get(VERSION) == version_in(node))
        for old in earlier
    )


def _placed(transaction: VaultTransaction, node: Node, earlier: list[Node]) -> Node:
    """As a draft, if it would touch anything that is the user's own or has their approval."""
    kept = []
    for old in filter(is_standing, earlier):
        if is_teammates(old) and not old.is_approved:
            transaction.retire(old.id, status="superseded")
        elif old.is_active:
            kept.append(old.id)
    rivals = (
        one.other(node)
        for one in conflicts_of(node, transaction.planned, transaction.similarity, ())
    )
    if kept or any(rival.is_approved or not is_teammates(rival) for rival in rivals):
        return replace(node, status="draft", supersedes=tuple(kept))
    return node
