"""The vault as a person reads it in a terminal."""

from datetime import datetime

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.markers import as_outside
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.store.vault.node import CATEGORIES, Node, freshness, summary
from total_recall.store.vault.reading import as_category
from total_recall.store.vault.store import Vault, find_node

_ID_WIDTH = 40


def list_nodes(workspace: Workspace, *, category: str, tag: str, with_retired: bool) -> Report:
    wanted = as_category(category)
    if category and not wanted:
        raise BadUsage(f"category is {category!r}; use one of {', '.join(CATEGORIES)}")
    nodes = [
        node
        for node in Vault(workspace).nodes()
        if wanted in ("", node.category)
        and tag.casefold() in ("", *map(str.casefold, node.tags))
        and (with_retired or node.status in ("active", "draft"))
    ]
    width = min(max((len(node.id) for node in nodes), default=0), _ID_WIDTH)
    lines = []
    for name in CATEGORIES:
        if rows := [_row(node, width) for node in nodes if node.category == name]:
            lines += [name, *rows]
    text = "\n".join(lines) or 'No nodes. Add one with `total-recall remember "…"`.'
    return Report(text, list(map(summary, nodes)))


def show_node(workspace: Workspace, id: str) -> Report:
    nodes, now = Vault(workspace).nodes(), workspace.now()
    node = find_node(nodes, id)
    rows = [f"{name:<15}{value}" for name, value in _details(node, now).items() if value]
    earlier = _earlier(node, {other.id: other for other in nodes})
    history = [f"  {old.updated:%Y-%m-%d}  {old.id}: {gloss(old, 100)}" for old in earlier]
    parts = [
        node.text,
        "\n".join(rows),
        "\n".join(["Earlier versions", *history]) if history else "",
    ]
    data = summary(node) | {"freshness": round(freshness(node, now), 3)}
    return Report("\n\n".join(filter(None, parts)), data)


def gloss(node: Node, characters: int) -> str:
    """A node in one line."""
    text = shorten(one_line(node.text), characters)
    return text if node.is_approved or node.origin == "agent" else as_outside(text)


def _row(node: Node, width: int) -> str:
    marks = (
        "" if node.is_active else node.status,
        "" if node.is_approved else f"{node.origin}, unverified",
        "rule" if node.is_invariant and node.category != "invariants" else "",
        node.project,
    )
    notes = f"  ({'; '.join(filter(None, marks))})" if any(marks) else ""
    return f"  {node.id:<{width}}  {shorten(node.title, 80)}{notes}"


def _details(node: Node, now: datetime) -> dict[str, str]:
    scope = [f"{part} {value}" for part, value in node.scope._asdict().items() if value]
    return {
        "id": node.id,
        "file": str(node.path),
        "status": node.status,
        "origin": f"{node.origin}, {'verified' if node.is_approved else 'unverified'}",
        "scope": ", ".join(scope) or "global",
        "priority": node.priority + (", immutable" if node.immutable else ""),
        "updated": f"{node.updated:%Y-%m-%d}, freshness {freshness(node, now):.2f}",
        "tags": ", ".join(node.tags),
        "sources": ", ".join(node.sources),
        "superseded by": node.superseded_by,
        "contradicts": ", ".join(node.contradicts),
    }


def _earlier(node: Node, nodes: dict[str, Node]) -> list[Node]:
    chain, seen = [node], {node.id}
    for later in chain:
        found = [nodes[id] for id in later.supersedes if id in nodes and id not in seen]
        seen.update(old.id for old in found)
        chain += found
    return chain[1:]
