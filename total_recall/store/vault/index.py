"""The derived node index: what each file held at a certain version."""

import contextlib
import json
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.files import list_files
from total_recall.store.vault.node import Node

# Raise it when files come to be read differently.
_FORMAT = 3


class Entry(NamedTuple):
    version: str
    node: Node
    line: bytes


def index_path(workspace: Workspace) -> Path:
    return workspace.paths.derived / "nodes.jsonl"


def load_index(workspace: Workspace) -> tuple[dict[str, Entry], int]:
    """The usable entries by file name, and how many lines there are in all."""
    try:
        lines = index_path(workspace).read_bytes().splitlines()
    except OSError:
        return {}, 0
    entries = {}
    for line in lines:
        try:
            record = json.loads(line)
            name, version = record.pop("file"), record.pop("version")
            if record.pop("format") == _FORMAT:
                entries[name] = Entry(version, _node(record, workspace.paths.vault / name), line)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            continue  # its file will be read again
    return entries, len(lines)


def make_entry(name: str, version: str, node: Node) -> Entry:
    record = {"file": name, "version": version, "format": _FORMAT}
    fields = {key: value for key, value in vars(node).items() if key != "path"}
    text = json.dumps(record | fields, ensure_ascii=False, default=datetime.isoformat)
    return Entry(version, node, text.encode(errors="backslashreplace"))


def save_index(workspace: Workspace, entries: dict[str, Entry], files: dict[str, str]) -> None:
    """Reading must work without it, so this neither waits for a writer nor fails."""

    def unless_stale(current: str) -> str | None:
        # Otherwise a slow reader could bring back what `forget` has just erased.
        if list_files(workspace.paths.vault) != files:
            return current
        return b"".join(entry.line + b"\n" for entry in entries.values()).decode() or None

    plan = Plan()
    plan.edit(index_path(workspace), unless_stale)
    with contextlib.suppress(OSError, Failure):
        if not workspace.dry_run and not workspace.is_locked("write"):
            workspace.commit(plan)


def _node(record: dict[str, Any], path: Path) -> Node:
    if len(record) != len(Node.__dataclass_fields__) - 1:
        raise KeyError("a field is missing")
    for key in ("tags", "sources", "supersedes", "contradicts", "related", "routes_to_skills"):
        record[key] = tuple(record[key])
    for key in ("created", "updated"):
        record[key] = datetime.fromisoformat(record[key])
    return Node(path=path, **record)
