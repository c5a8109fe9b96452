"""One piece of durable knowledge, and its id, which is also the name of its file."""

import re
import unicodedata
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core.clock import stamp
from total_recall.core.origin import Origin
from total_recall.core.text.display import FORGOTTEN, as_outside, digest, one_line, shorten

_MAX_WORDS = 7
_MAX_BYTES = 60

CATEGORIES = (
    "invariants",
    "patterns",
    "anti-patterns",
    "preferences",
    "decisions",
    "concepts",
    "facts",
)
STATUSES = ("active", "draft", "superseded", "deprecated")
PRIORITIES = ("absolute", "high", "normal", "low")
UNDATED = datetime.fromtimestamp(0, UTC)

_TITLE_LENGTH = 120
_CATEGORIES = {
    "rule": "invariants",
    "preference": "preferences",
    "habit": "patterns",
    "decision": "decisions",
}


def as_slug(name: str) -> str:
    """Lower-case letters and digits of any script, joined by hyphens. It cannot name a path."""
    folded = unicodedata.normalize("NFKC", name).lower().replace("'", "").replace("’", "")
    kept = (sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in folded)
    # A mark without a letter, such as the one that follows an emoji, is no word.
    return "-".join(word for word in "".join(kept).split() if any(map(str.isalnum, word)))


def new_slug(title: str, taken: Container[str]) -> str:
    opening = "-".join(as_slug(title).split("-")[:_MAX_WORDS])
    clipped = opening.encode()[:_MAX_BYTES].decode(errors="ignore").rstrip("-")
    return unique(clipped or f"note-{digest(title, length=6)}", taken)


def unique(slug: str, taken: Container[str]) -> str:
    numbered = (slug if number == 1 else f"{slug}-{number}" for number in count(1))
    return next(name for name in numbered if name not in taken)


class Scope(NamedTuple):
    """Whom a node is for. An empty part means everyone."""

    project: str = ""
    team: str = ""
    agent: str = ""
    user: str = ""
    task: str = ""

    @property
    def audience(self) -> frozenset[str]:
        """As the index writes it. The project is no part of it: any agent may ask about any."""
        parts = self._replace(project="")._asdict()
        return frozenset(f"{part}={name}" for part, name in parts.items() if name)


@dataclass(frozen=True, kw_only=True)
class Node:
    """A candidate for admission needs only a body and an origin."""

    body: str
    origin: Origin
    id: str = ""
    path: Path = Path()
    category: str = "facts"
    title: str = ""
    # A quarantined node is a draft.
    status: str = "active"
    # The user approved it. An agent's own claim never sets this.
    verified: bool = False
    project: str = ""
    team: str = ""
    agent: str = ""
    user: str = ""
    task: str = ""
    importance: int = 3
    confidence: float = 1.0
    priority: str = "normal"
    immutable: bool = False
    modality: str = "should"
    tags: tuple[str, ...] = ()
    # Ids of messages, notes or events.
    sources: tuple[str, ...] = ()
    created: datetime = UNDATED
    updated: datetime = UNDATED
    supersedes: tuple[str, ...] = ()
    superseded_by: str = ""
    contradicts: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    routes_to_skills: tuple[str, ...] = ()
    half_life_days: float = 180
    # Every key of the file, in lower case, with scalars as written.
    front_matter: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def scope(self) -> Scope:
        return Scope(self.project, self.team, self.agent, self.user, self.task)

    @property
    def text(self) -> str:
        """All that the node says: its body, after its title unless that only repeats it."""
        body = self.body.strip()
        # Another program writes "Self-captured memory: <the start of the body>...".
        cut = self.title.endswith("...")
        opening = self.title.removesuffix("...").split(": ", 1)[-1] if cut else self.title
        if opening in body or opening in one_line(body):
            return body
        return f"{self.title}\n\n{body}".strip()

    @property
    def is_active(self) -> bool:
        return self.status == "active"

    @property
    def is_record(self) -> bool:
        """Whether it tells what once happened or where something is.

        Such a node contradicts nothing, is merged with nothing, and takes no room in a context.
        """
        return not self.front_matter.keys().isdisjoint(("x_lesson", "x_decision", "x_asset"))

    @property
    def is_approved(self) -> bool:
        return self.origin == "user" or self.verified

    @property
    def may_instruct(self) -> bool:
        """Whether it may reach an instruction file."""
        return self.is_active and self.is_approved

    @property
    def is_invariant(self) -> bool:
        """Whether it is a rule that every agent gets in every session."""
        return self.may_instruct and self.priority == "absolute"

    @property
    def is_protected(self) -> bool:
        """Whether only the user may change, replace or erase it."""
        return self.is_approved and (self.immutable or self.priority == "absolute")


def freshness(node: Node, now: datetime) -> float:
    """From 1 down to 0, halving with each half-life. What is protected does not fade."""
    if node.is_protected:
        return 1.0
    days = max((now - node.updated) / timedelta(days=1), 0)
    return float(0.5 ** (days / node.half_life_days))


def title_of(body: str) -> str:
    """The first line that has words, without its Markdown marker."""
    line = re.search(r"(?m)^(?!\s*(?:```|~~~)).*\w.*$", body[:5000])
    bare = re.sub(r"^\s*(?:#+|[-*>])\s+", "", line[0] if line else body[:_TITLE_LENGTH])
    return shorten(one_line(bare), _TITLE_LENGTH)


def summary(node: Node) -> dict[str, Any]:
    """A node as `--json` shows it."""
    shown = {name: value for name, value in vars(node).items() if name != "front_matter"}
    times = {"created": stamp(node.created), "updated": stamp(node.updated)}
    return {"id": node.id} | shown | times | {"path": str(node.path), "text": node.text}


def gloss(node: Node, characters: int) -> str:
    """A node in one line."""
    text = shorten(one_line(node.text), characters)
    return text if node.is_approved or node.origin == "agent" else as_outside(text)


def category_for(note_type: str) -> str:
    return _CATEGORIES.get(note_type, "facts")


def without_wikilinks(gone: Collection[str], text: str) -> str | None:
    def unless_gone(link: re.Match[str]) -> str:
        return FORGOTTEN if as_slug(link[1].rpartition("/")[2]) in gone else link[0]

    return re.sub(r"\[\[([^\[\]|#\n]+)[^\[\]\n]*\]\]", unless_gone, text) or None
