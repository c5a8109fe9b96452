"""Writes nodes as SSSS v2. Nothing is checked here: that is the job of `admission`."""

from dataclasses import replace
from functools import partial
from typing import Any

from total_recall.core.clock import stamp
from total_recall.core.text.digest import digest
from total_recall.core.text.front_matter import split, with_values
from total_recall.core.text.plain_yaml import BadYaml
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.node import Node, title_of
from total_recall.store.vault.reading import InvalidNode


def front_matter_of(node: Node) -> dict[str, Any]:
    """Every key that we write, then those that we do not know."""
    ours = _front_matter(node)
    return ours | {key: value for key, value in node.front_matter.items() if key not in ours}


def change_node(plan: Plan, node: Node, **changes: Any) -> Node:
    """Set fields, and return the node as it will be. The rest of its file stays as it is then."""
    changed = replace(node, **changes)
    if changed != node or changed.front_matter != node.front_matter:
        plan.edit(node.path, partial(_rewritten, node, changed))
    return changed


def _rewritten(old: Node, new: Node, text: str) -> str | None:
    if not text and not old.path.exists():
        return None  # deleted by hand meanwhile
    before, after = ({**node.front_matter, **_front_matter(node)} for node in (old, new))
    try:
        document = split(text)
        present = document.values()
        changes = {
            key: after.get(key)
            for key in after | before
            if after.get(key) != before.get(key)
            or (key not in present and key not in old.front_matter)
        }
        is_pinned = "x_auto_title" in old.front_matter.keys() - new.front_matter.keys()
        if "title" in present and "title" not in changes and not is_pinned:
            changes.pop("x_auto_title", None)  # the title is the author's own
        document = with_values(document, changes)
    except BadYaml as error:
        raise InvalidNode(f"{old.path}, line {error.line}: {error}") from None
    return "".join(document if new.body == old.body else document._replace(body=f"{new.body}\n"))


def _front_matter(node: Node) -> dict[str, Any]:
    kept = node.front_matter
    decay = kept["decay"] if isinstance(kept.get("decay"), dict) else {"access_count": 0}
    return {
        "type": "memory",
        "slug": node.id,
        "category": node.category,
        "title": node.title,
        "status": node.status,
        "confidence": node.confidence,
        "importance": node.importance,
        "priority": node.priority,
        "immutable": node.immutable,
        "created": stamp(node.created),
        "updated": stamp(node.updated),
        "last_accessed": kept.get("last_accessed") or stamp(node.created),
        "source": kept.get("source") or {"type": node.origin},
        "supersedes": node.supersedes,
        "superseded_by": node.superseded_by or None,
        "contradicts": node.contradicts,
        "tags": node.tags,
        "related": node.related,
        "routes_to_skills": node.routes_to_skills,
        "modality": node.modality,
        **{key: kept.get(key) or value for key, value in _triple(node).items()},
        "decay": decay | {"half_life_days": node.half_life_days},
        "schema_version": 2,
        **_our_keys(node),
    }


def _triple(node: Node) -> dict[str, str]:
    """SSSS requires these. They repeat none of the text, which would go stale after an edit."""
    is_directive = node.modality != "should" or node.priority == "absolute"
    stance = "directive_must_not" if node.modality.endswith("not") else "directive_must"
    return {
        "sentiment_polarity": stance if is_directive else "descriptive",
        "sentiment_target": node.category,
        "subject": "agent",
        "predicate": "follow" if is_directive else "remember",
        "object": "this_memory",
    }


def _our_keys(node: Node) -> dict[str, Any]:
    optional = {
        **{f"x_{part}": value for part, value in node.scope._asdict().items()},
        "x_sources": node.sources,
        "x_auto_title": node.title == title_of(node.body) and digest(node.title, length=6),
    }
    given = {key: value for key, value in optional.items() if value}
    emptied = {key: None for key in optional if key in node.front_matter and key not in given}
    return {"x_origin": node.origin, "x_verified": node.verified} | given | emptied
