"""A project's team file. Any union of its lines, in any order, means the same."""

import re
from collections.abc import Iterable
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, to_jsonl
from total_recall.store.erase.team_copies import withdrawal
from total_recall.store.export_format import HEADER, has_content, read_lines, text_in
from total_recall.store.vault.node import Node, title_of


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
