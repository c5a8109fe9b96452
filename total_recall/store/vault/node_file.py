"""A node's file: read as people and other programs write it, and written as SSSS v2."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.origin import as_origin
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.encoding import NotText, parse_text
from total_recall.core.text.front_matter import BadYaml, plain_key, split, with_values
from total_recall.core.text.redact import redact, storable, storable_values
from total_recall.core.text.values import FALSE_WORDS, TRUE_WORDS, flag, number, strings
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import name_of
from total_recall.store.vault.node import (
    CATEGORIES,
    PRIORITIES,
    STATUSES,
    Node,
    Scope,
    as_slug,
    title_of,
)

_SYNONYMS = {"archived": "deprecated", "medium": "normal"}
_DATES, _SWITCHES = ("created", "updated"), ("immutable", "x_verified")
_FROM_OUTSIDE = r"(?i)research|\bweb|https?://|crawl|scrape|clipp|wikipedia|arxiv"


class InvalidNode(Failure):
    code = "invalid_node"


class _BadValue(ValueError):
    def __init__(self, key: str, value: object, advice: str) -> None:
        super().__init__(f"{key} is {shorten(repr(value), 60)}; use {advice}")
        self.key = key


def read_node(vault: Path, name: str) -> Node:
    """The node in one file, without secrets and private spans. `name` is as `list_files` has it."""
    path = vault / name
    try:
        with path.open("rb") as file:
            data, changed = file.read(limits.NODE_FILE_BYTES + 1), os.fstat(file.fileno()).st_mtime
    except OSError as error:
        raise InvalidNode(f"{path}: {error.strerror}") from None
    if len(data) > limits.NODE_FILE_BYTES:
        raise InvalidNode(f"{path}: over 1 MB, too large for a node; split it")
    try:
        text = parse_text(data, path)
    except NotText as error:
        raise InvalidNode(str(error)) from error
    return parse_node(text, vault, name, datetime.fromtimestamp(int(changed), UTC))


def parse_node(text: str, vault: Path, name: str, changed: datetime) -> Node:
    """`changed` stands in for dates that the file lacks."""
    path = vault / name
    try:
        document = split(text)
        return node_from(storable_values(document.values()), document.body, vault, name, changed)
    except BadYaml as error:
        raise InvalidNode(f"{path}, line {error.line}: {error}") from None
    except _BadValue as error:
        raise InvalidNode(f"{path}, line {document.line_of(error.key)}: {error}") from None


def unclear_values(node: Node) -> list[str]:
    """Dates and switches that were passed over, since they are not worth losing a node for."""
    written = {key: _line(node.front_matter, key) for key in _DATES + _SWITCHES}
    advice = {key: "a date like 2031-04-08" for key in _DATES if not parse_time(written[key])}
    for key in _SWITCHES:
        if written[key].lower() not in TRUE_WORDS + FALSE_WORDS:
            advice[key] = "true or false"
    return [
        f"{node.path}: {_BadValue(key, written[key], advice[key])}"
        for key in advice
        if written[key]
    ]


def as_category(name: str) -> str:
    """The category that a word names, in the singular too, or nothing."""
    wanted = as_slug(name).replace("-", "").removesuffix("s")
    return next((known for known in CATEGORIES if known.replace("-", "")[:-1] == wanted), "")


def node_from(values: dict[str, Any], body: str, vault: Path, name: str, changed: datetime) -> Node:
    """`values` are storable, with scalars as written. Raises `ValueError` for a wrong one."""
    path, body = vault / name, storable(body).strip("\n").rstrip()
    stem = redact(path.stem)
    places = (_line(values, "category"), *Path(name).parts[:-1])
    category = next(filter(None, map(as_category, places)), "facts")
    usual_origin = "external" if _is_from_outside(values) else "user"
    origin = _choice(values, "x_origin", ("user", "agent", "external"), usual_origin)
    created = parse_time(values.get("created"))
    updated = parse_time(values.get("updated"))
    return Node(
        id=as_slug(_line(values, "slug")) or as_slug(stem) or f"note-{digest(name, length=6)}",
        path=path,
        category=category,
        title=_title(values, body) or one_line(stem),
        body=body,
        origin=as_origin(origin, "external"),
        verified=flag(values.get("x_verified", origin == "user")),
        created=created or updated or changed,
        updated=updated or created or changed,
        front_matter=values,
        **_standing(values, category),
        **_lists(values),
        **_scope(values),
    )


def _title(values: Mapping[str, Any], body: str) -> str:
    """A title that we took from the body follows the body, until somebody rewords it."""
    title = _line(values, "title")
    is_ours = values.get("x_auto_title") == digest(title, length=6)
    return title if title and not is_ours else title_of(body)


def _standing(values: Mapping[str, Any], category: str) -> dict[str, Any]:
    decay = values.get("decay")
    days = {plain_key(key): item for key, item in decay.items()} if isinstance(decay, dict) else {}
    return {
        "status": _choice(values, "status", STATUSES, "active"),
        "priority": _choice(
            values, "priority", PRIORITIES, "absolute" if category == "invariants" else "normal"
        ),
        "immutable": flag(values.get("immutable")),
        "modality": plain_key(_line(values, "modality")) or Node.modality,
        "importance": round(_number(values, "importance", 1, 5, Node.importance)),
        "confidence": _number(values, "confidence", 0, 1, Node.confidence),
        "half_life_days": number(days.get("half_life_days"), 0, 10**6, 0) or Node.half_life_days,
    }


def _lists(values: Mapping[str, Any]) -> dict[str, Any]:
    def listed(key: str) -> tuple[str, ...]:
        value = values.get(key)
        items = strings(value.split(",") if isinstance(value, str) else value)
        return tuple(filter(None, map(one_line, items)))

    return {
        "tags": tuple(tag.removeprefix("#") for tag in listed("tags")),
        "sources": listed("x_sources"),
        "routes_to_skills": listed("routes_to_skills"),
        "superseded_by": next(iter(_links(values.get("superseded_by"))), ""),
        **{key: _links(values.get(key)) for key in ("supersedes", "contradicts", "related")},
    }


def _links(value: object) -> tuple[str, ...]:
    """YAML takes Obsidian's [[link]] for a list in a list."""
    if isinstance(value, list):
        return tuple(link for item in value for link in _links(item))
    return tuple(filter(None, map(as_slug, value.split(",")))) if isinstance(value, str) else ()


def _scope(values: Mapping[str, Any]) -> dict[str, Any]:
    scope = {part: _line(values, f"x_{part}") for part in Scope._fields}
    if scope["project"].startswith(("/", "~")):
        scope["project"] = name_of(os.path.expanduser(scope["project"]))
    return scope


def _is_from_outside(values: Mapping[str, Any]) -> bool:
    source = values.get("source")
    if isinstance(source, dict):
        source = [item for key, item in source.items() if plain_key(key) != "session_id"]
    return bool(source and re.search(_FROM_OUTSIDE, str(source).replace("_", " ")))


def _line(values: Mapping[str, Any], key: str) -> str:
    value = values.get(key)
    return one_line(" ".join(strings(value))) if value else ""


def _choice(values: Mapping[str, Any], key: str, choices: Sequence[str], default: str) -> str:
    written = _line(values, key).lower() or default
    chosen = _SYNONYMS.get(written, written)
    if chosen not in choices:
        raise _BadValue(key, values[key], f"one of {', '.join(choices)}")
    return chosen


def _number(values: Mapping[str, Any], key: str, low: int, high: int, default: float) -> float:
    written = _line(values, key).replace(",", ".")
    if not written:
        return default
    parsed = number(written.removesuffix("%"), -math.inf, math.inf, math.nan)
    parsed /= 100 if written.endswith("%") else 1
    if not low <= parsed <= high:
        raise _BadValue(key, values[key], f"a number from {low} to {high}")
    return parsed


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
