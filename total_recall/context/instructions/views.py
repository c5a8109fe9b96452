"""The derived files: which skill got which nodes, and a canvas of the vault for Obsidian."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from total_recall.context.instructions.selection import by_importance
from total_recall.context.instructions.targets import canvas_path, routes_path
from total_recall.core import limits
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, to_jsonl
from total_recall.store.vault.node import CATEGORIES, Node

_WIDTH, _HEIGHT, _GAP = 360, 140, 40
_RED = "1"


def plan_views(
    workspace: Workspace, plan: Plan, nodes: Sequence[Node], routes: Mapping[Path, Sequence[str]]
) -> None:
    records = (
        {"skill": path.parent.name, "path": str(path), "node": id}
        for path, ids in routes.items()
        for id in ids
    )
    routed, canvas = to_jsonl(records), _as_text(_canvas(nodes)) if nodes else None
    plan.edit(routes_path(workspace), lambda _: routed or None)
    plan.edit(canvas_path(workspace), lambda _: canvas)


def strip_views(workspace: Workspace, plan: Plan, ids: Collection[str]) -> None:
    plan.edit(routes_path(workspace), partial(_routes_without, ids))
    plan.edit(canvas_path(workspace), partial(_canvas_without, ids))


def _canvas(nodes: Sequence[Node]) -> Record:
    """JSON Canvas: a column of cards for each category."""
    shown = sorted(by_importance(nodes), key=lambda node: not node.is_invariant)[
        : limits.CANVAS_CARDS
    ]
    columns = ([node for node in shown if node.category == name] for name in CATEGORIES)
    cards = [
        _card(node, column, row)
        for column, members in enumerate(filter(None, columns))
        for row, node in enumerate(members)
    ]
    ids = {node.id for node in shown}
    return {"nodes": cards, "edges": [edge for node in shown for edge in _edges(node, ids)]}


def _card(node: Node, column: int, row: int) -> Record:
    return {
        "id": node.id,
        "type": "text",
        "text": f"{node.title[:200]}\n\n[[{node.path.stem}|{node.category}]]",
        "x": column * (_WIDTH + 3 * _GAP),
        "y": row * (_HEIGHT + _GAP),
        "width": _WIDTH,
        "height": _HEIGHT,
        **({"color": _RED} if node.is_invariant else {}),
    }


def _edges(node: Node, shown: set[str]) -> Iterator[Record]:
    labels = dict.fromkeys(node.related, "related") | dict.fromkeys(node.contradicts, "contradicts")
    for id in [id for id in labels if id in shown and id != node.id][: limits.LINKS_PER_CARD]:
        yield {"id": f"{node.id}>{id}", "fromNode": node.id, "toNode": id, "label": labels[id]}


def _routes_without(ids: Collection[str], text: str) -> str | None:
    records = filter(None, map(parse_record, text.split("\n")))
    return to_jsonl(record for record in records if record.get("node") not in ids) or None


def _canvas_without(ids: Collection[str], text: str) -> str | None:
    try:
        canvas = json.loads(text)
        cards = [card for card in canvas["nodes"] if card["id"] not in ids]
        edges = [e for e in canvas["edges"] if e["fromNode"] not in ids and e["toNode"] not in ids]
    except (ValueError, KeyError, TypeError):
        return None  # the next run makes a new one
    return _as_text({"nodes": cards, "edges": edges}) if cards else None


def _as_text(canvas: Record) -> str:
    return json.dumps(canvas, ensure_ascii=False, indent="\t") + "\n"
