"""All the nodes of a workspace."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.store.vault.files import fingerprint, list_files
from total_recall.store.vault.index import load_index, make_entry, save_index
from total_recall.store.vault.node import Node
from total_recall.store.vault.reading import InvalidNode, read_node
from total_recall.store.vault.slugs import as_slug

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

    @_without_collection()
    def contents(self, *, whole: bool = False) -> Contents:
        """With `whole`, a file that is refused as text raises, or it would pass for deleted."""
        files = self.files()
        indexed, lines = load_index(self._workspace)
        # New entries go last, so that saving them is an append.
        entries = {
            name: entry for name, entry in indexed.items() if entry.version == files.get(name)
        }
        current, problems = len(entries), []
        for name in [name for name in files if name not in entries]:
            try:
                entries[name] = make_entry(name, files[name], self.read(name))
            except InvalidNode as error:
                if whole and error.__cause__:
                    raise
                problems.append(str(error))
        if len(entries) != current or current != lines:
            save_index(self._workspace, entries, files)
        nodes, doubled = _one_per_id(entries[name].node for name in files if name in entries)
        return Contents(nodes, problems + doubled)


def find_node(nodes: Iterable[Node], id: str) -> Node:
    by_id = {node.id: node for node in nodes}
    found = by_id.get(as_slug(id.removesuffix(".md")))
    if found is None:
        from total_recall.core.text.spelling import suggestion

        hint = suggestion(id, by_id) or "; `total-recall vault list` shows the ids"
        raise BadUsage(f"there is no node {id!r}{hint}")
    return found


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
