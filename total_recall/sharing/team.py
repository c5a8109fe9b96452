"""A project's team file. Any union of its lines, in any order, means the same.

What teammates share is outside text until the user approves it.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, to_jsonl
from total_recall.store.erase.copies import SHARED_AS, shared_id, withdrawal
from total_recall.store.export_format import HEADER, has_content, read_lines, text_in
from total_recall.store.vault.admission import VaultTransaction, cleaned
from total_recall.store.vault.conflicts import conflicts_of
from total_recall.store.vault.node import Node, title_of

# What a node said, and in which revision, when it was shared or arrived.
VERSION = "x_shared_version"
REVISION = "x_shared_revision"
FROM_TEAM = "x_from_team"


def version_in(node: Node) -> str:
    return digest(node.text, length=16)


def row_of(node: Node, id: str, revision: int) -> Record:
    """Its sources, its power and whatever else is personal stay at home."""
    title = {} if node.title == title_of(node.body) else {"title": node.title}
    return {
        "kind": "node",
        "id": id,
        "revision": revision,
        "category": node.category,
        **title,
        "body": node.body,
        "tags": list(node.tags),
        "importance": node.importance,
    }


def revision_of(row: Record) -> int:
    return int(number(row.get("revision"), 1, 10**9, 1))


def candidate_of(row: Record, project: str) -> Node:
    """Raises `ValueError`. Whatever else a row claims is ignored."""
    return Node(
        body=text_in(row, "body"),
        origin="external",
        project=project,
        category=str(row.get("category") or "facts"),
        title=str(row.get("title") or ""),
        # A handoff would lead every session's context.
        tags=tuple(tag for tag in strings(row.get("tags")) if tag != "handoff"),
        importance=round(number(row.get("importance"), 1, 5, Node.importance)),
    )


def _is_valid(row: Record) -> bool:
    if row.get("kind") in ("node", "withdrawn"):
        return bool(re.fullmatch(r"t-\w{1,64}", str(row.get("id"))))
    return row.get("kind") == "format"


class TeamFile:
    def __init__(self, path: Path, withdrawn_here: Iterable[str]) -> None:
        self.path = path
        self.problems: list[str] = []
        self.withdrawn: set[str] = set()
        self._rows: list[tuple[str, Record]] = []
        self._check_place()
        for place, row in read_lines(path, self.problems):
            self._take(place, row)
        self.withdrawn |= set(withdrawn_here) & {row["id"] for _, row in self._rows}

    def latest(self) -> list[tuple[str, Record]]:
        """With their places. Two people who edited at once have left two of one revision."""
        newest: dict[str, int] = {}
        for _, row in self._rows:
            newest[row["id"]] = max(newest.get(row["id"], 0), revision_of(row))
        return [
            (place, row)
            for place, row in self._rows
            if row["id"] not in self.withdrawn and revision_of(row) == newest[row["id"]]
        ]

    def add(self, row: Record) -> None:
        self._rows.append((str(self.path), row))

    def save(self, plan: Plan) -> None:
        """Lines that we cannot read are kept, for their author to repair."""
        rows = [*(row for _, row in self.latest()), *map(withdrawal, self.withdrawn)]
        if not rows and not self.path.exists():
            return
        ordered = sorted({(row["id"], to_jsonl([row])) for row in rows})
        lines = filter(has_content, read_text(self.path).split("\n"))
        unread = "".join(f"{line}\n" for line in lines if not _is_valid(parse_record(line) or {}))
        plan.write(self.path, to_jsonl([HEADER]) + "".join(line for _, line in ordered) + unread)
        attributes, rule = self.path.with_name(".gitattributes"), f"{self.path.name} merge=union"
        if rule not in read_text(attributes):
            plan.append(attributes, f"{rule}\n")
            plan.edit(attributes, lambda text: text)  # only a whole write gives ordinary modes
        plan.shared |= {self.path, attributes}

    def _take(self, place: str, row: Record) -> None:
        if not _is_valid(row):
            self.problems.append(f"{place} was skipped: it is no shared node and no withdrawal")
        elif row["kind"] == "withdrawn":
            self.withdrawn.add(row["id"])
        elif row["kind"] == "node":
            self._rows.append((place, row))

    def _check_place(self) -> None:
        """A repository is somebody else's, and its links could lead anywhere."""
        for path in (self.path.parent, self.path, self.path.with_name(".gitattributes")):
            if path.is_symlink():
                raise BadUsage(f"{path} is a link; replace it with what it points to")
        if self.path.exists() and self.path.stat().st_size > limits.TEAM_FILE_MEGABYTES * 2**20:
            raise Failure(
                f"{self.path} is over the limit of {limits.TEAM_FILE_MEGABYTES} MB; share less"
            )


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
