"""All the nodes of a workspace."""

import gc
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.files import fingerprint, list_files
from total_recall.core.workspace.home import Workspace
from total_recall.store.database import saved_in_index
from total_recall.store.vault.node import Node, as_slug
from total_recall.store.vault.node_file import InvalidNode, read_node

_WARNED_FILES = 5


class Contents(NamedTuple):
    nodes: list[Node]
    # Why each of the other files was skipped.
    problems: list[str]


@contextmanager
def _without_collection() -> Iterator[None]:
    """Looking for garbage among thousands of new nodes doubles the time, and finds none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Vault:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = workspace.paths.vault

    def files(self) -> dict[str, str]:
        return list_files(self.folder)

    def fingerprint(self) -> str:
        return fingerprint(self.folder)

    def read(self, name: str) -> Node:
        """One of `files`. Raises `InvalidNode`."""
        return read_node(self.folder, name)

    @property
    def has_vanished(self) -> bool:
        """Whether it looks like a disk that is not mounted. Deleting a node leaves its folder."""
        return not any(self.folder.glob("[!.]*"))

    def nodes(self, *, whole: bool = False) -> list[Node]:
        """Nodes of every status, in the order of their paths. Warns of files that it skips."""
        nodes, problems = self.contents(whole=whole)
        for problem in problems[:_WARNED_FILES]:
            self._workspace.warn(f"skipped {problem}")
        if problems[_WARNED_FILES:]:
            more = len(problems) - _WARNED_FILES
            self._workspace.warn(f"skipped {more:,} more; `total-recall vault check` lists them")
        return nodes

    def get(self, id: str) -> Node:
        return find_node(self.nodes(), id)

    def indexed_as(self, file: str) -> Node | None:
        """The node in a file that the index names, unless that has changed for the worse since."""
        with suppress(InvalidNode, ValueError):
            return self.read(str((self._workspace.paths.base / file).relative_to(self.folder)))
        return None

    @_without_collection()
    def contents(self, *, whole: bool = False) -> Contents:
        """With `whole`, a file that is refused as text raises, or it would pass for deleted."""
        saved, nodes, problems = saved_in_index(self._workspace, "node"), [], []
        folder = os.path.join(self._workspace.paths.show(self.folder), "").removeprefix("./")
        for name, version in self.files().items():
            try:
                known = saved.get((folder + name, version))
                nodes.append(load_node(known, self.folder / name) if known else self.read(name))
            except InvalidNode as error:
                if whole and error.__cause__:
                    raise
                problems.append(str(error))
        nodes, doubled = _one_per_id(nodes)
        return Contents(nodes, problems + doubled)


def find_node(nodes: Iterable[Node], id: str, lister: str = "`total-recall vault list`") -> Node:
    by_id = {node.id: node for node in nodes}
    found = by_id.get(as_slug(id.removesuffix(".md")))
    if found is None:
        from total_recall.core.text.values import suggestion

        hint = suggestion(id, by_id) or f"; {lister} shows the ids"
        raise BadUsage(f"there is no node {id!r}{hint}")
    return found


def dump_node(node: Node) -> str:
    """As the index saves it."""
    fields = {key: value for key, value in vars(node).items() if key != "path"}
    return json.dumps(fields, default=datetime.isoformat)


def load_node(saved: str, path: Path) -> Node:
    record = json.loads(saved)
    for key in ("tags", "sources", "supersedes", "contradicts", "related", "routes_to_skills"):
        record[key] = tuple(record[key])
    for key in ("created", "updated"):
        record[key] = datetime.fromisoformat(record[key])
    return Node(path=path, **record)


def _one_per_id(nodes: Iterable[Node]) -> Contents:
    kept: dict[str, Node] = {}
    problems = []
    for node in nodes:
        first = kept.setdefault(node.id, node)
        if first is not node:
            # A copy of a file has its slug too. The one that is named after it is the original.
            original, copy = sorted((first, node), key=lambda one: one.path.stem != one.id)
            kept[node.id] = original
            problems.append(
                f"{copy.path}: {original.path} has the slug {node.id} too; "
                "give one of them another `slug:`"
            )
    return Contents(list(kept.values()), problems)
