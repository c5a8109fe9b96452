"""Makes a candidate fit to store, and folds it into a node that says the same."""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.origin import trust
from total_recall.core.text.claims import is_negative
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.spelling import require_choice
from total_recall.core.text.storable import storable, storable_values
from total_recall.core.text.values import united
from total_recall.store.admission.conflicts import rank
from total_recall.store.vault.node import (
    CATEGORIES,
    PRIORITIES,
    STATUSES,
    UNDATED,
    Node,
    Scope,
    title_of,
)
from total_recall.store.vault.reading import as_category
from total_recall.store.vault.slugs import as_slug


def cleaned(candidate: Node, now: datetime) -> Node:
    """Without secrets, private spans or more power than its origin allows."""
    _check(candidate)
    body = storable(_tidy(candidate.body)).strip()
    created = now if candidate.created == UNDATED else min(candidate.created, now)
    node = replace(
        candidate,
        id=as_slug(storable(candidate.id))[:60],
        body=body,
        title=_line(candidate.title, limits.TITLE_CHARACTERS) or title_of(body),
        category=as_category(candidate.category),
        verified=candidate.is_approved,
        importance=min(max(round(candidate.importance), 1), 5),
        confidence=min(max(candidate.confidence, 0), 1),
        tags=united(
            (),
            *filter(
                None,
                (_line(tag, limits.TAG_CHARACTERS) for tag in candidate.tags[: limits.NODE_TAGS]),
            ),
        ),
        sources=united((), *map(storable, candidate.sources))[: limits.NODE_SOURCES],
        created=created.replace(microsecond=0),
        updated=min(max(created, candidate.updated), now).replace(microsecond=0),
        front_matter=storable_values(candidate.front_matter),
    )
    scope: dict[str, Any] = {part: _line(getattr(node, part), 1000) for part in Scope._fields}
    node = replace(node, **_power(node), **scope)
    return replace(node, modality=_modality(node))


def merged(twin: Node, candidate: Node) -> dict[str, Any]:
    """What changes in a node when it is said again. A less trusted voice only adds its sources."""
    changes: dict[str, Any] = {
        "sources": united(twin.sources, *candidate.sources)[: limits.NODE_SOURCES]
    }
    if rank(candidate).trust < rank(twin).trust:
        return {} if twin.is_protected else changes
    is_replay = bool(candidate.sources) and changes["sources"] == twin.sources
    changes |= {
        "tags": united(twin.tags, *candidate.tags),
        "importance": max(twin.importance, candidate.importance),
        "confidence": max(twin.confidence, candidate.confidence),
        "updated": twin.updated if is_replay else max(twin.updated, candidate.updated),
        "verified": twin.verified or candidate.verified,
        "immutable": twin.immutable or candidate.immutable,
    }
    if trust(candidate.origin) > trust(twin.origin):
        changes |= {"origin": candidate.origin, "title": candidate.title, "body": candidate.body}
    if candidate.priority == "absolute" and twin.priority != "absolute":
        changes |= {"priority": "absolute", "modality": candidate.modality}
    return changes


def _check(candidate: Node) -> None:
    if len(candidate.body) > limits.NODE_CHARACTERS:
        raise BadUsage(
            f"the text has {len(candidate.body):,} characters and the limit is "
            f"{limits.NODE_CHARACTERS:,}; split it"
        )
    require_choice("category", as_category(candidate.category) or candidate.category, CATEGORIES)
    require_choice("status", candidate.status, STATUSES)
    require_choice("priority", candidate.priority, PRIORITIES)


def _power(node: Node) -> dict[str, Any]:
    if node.origin == "user":
        return {"priority": "absolute"} if node.category == "invariants" else {}
    return {
        "category": "patterns" if node.category == "invariants" else node.category,
        "priority": "high" if node.priority == "absolute" else node.priority,
        "immutable": False,
    }


def _modality(node: Node) -> str:
    if node.modality != Node.modality or node.is_record:
        return node.modality
    force = "must" if node.priority == "absolute" else "should"
    return f"{force}_not" if is_negative(node.text) else force


def _tidy(text: str) -> str:
    """Without the controls that would steer a terminal."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", re.sub("\r\n?", "\n", text)).strip()


def _line(text: str, length: int) -> str:
    return shorten(one_line(storable(text)), length)
