"""learned-facts.json. Other programs write to it too, and only our own facts are ever pruned."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from total_recall.clock import parse_time, stamp
from total_recall.errors import Failure
from total_recall.events.insights import Insight
from total_recall.sessions.origin import Origin, as_origin
from total_recall.text.display import one_line
from total_recall.text.encoding import read_text
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record, parse_record

_OURS = "ambient_actions"
_CONFIDENCE = 0.8
_COMPARED = 50


class Fact(NamedTuple):
    text: str
    origin: Origin


def learned_facts(workspace: Workspace) -> list[Fact]:
    """Newest first. A damaged file gives a warning and no facts."""
    try:
        facts = Facts(workspace).current
    except Failure as error:
        workspace.warn(str(error))
        return []
    return [
        Fact(one_line(str(fact["fact"])), as_origin(fact.get("origin"), "external"))
        for fact in reversed(facts)
    ]


class Facts:
    def __init__(self, workspace: Workspace) -> None:
        self._now = workspace.now()
        self._limits = workspace.settings.ambient_actions
        self._path = workspace.paths.rumination / "learned-facts.json"
        listed = _parse(read_text(self._path), self._path)["facts"]
        self._saved = [fact for fact in listed if isinstance(fact, dict) and fact.get("fact")]
        self.current = [fact for fact in self._saved if not self._has_expired(fact)]

    def learn(self, text: str, insight: Insight) -> bool:
        """Whether it was new."""
        start = text.casefold()[:_COMPARED]
        if any(str(fact["fact"]).casefold()[:_COMPARED] == start for fact in self.current):
            return False
        self.current.append(
            {
                "fact": text,
                "source": _OURS,
                "confidence": _CONFIDENCE,
                "learned_at": stamp(self._now),
                "tags": list(insight.tags),
                "origin": insight.origin,
                "sources": [insight.id],
            }
        )
        return True

    def save(self, plan: Plan) -> list[Record]:
        """Returns the facts that were pruned."""
        ours = sorted(filter(_is_ours, self.current), key=self._learned_at)
        surplus = ours[: max(0, len(self.current) - self._limits.learned_facts_max)]
        pruned = [*filter(self._has_expired, self._saved), *surplus]
        added = [fact for fact in self.current if fact not in self._saved]

        def rewrite(text: str) -> str:
            saved = _parse(text, self._path)
            saved["facts"] = [fact for fact in [*saved["facts"], *added] if fact not in pruned]
            return json.dumps(saved, ensure_ascii=False, indent=2) + "\n"

        if pruned or added:
            plan.edit(self._path, rewrite)
        return pruned

    def _has_expired(self, fact: Record) -> bool:
        days = (self._now - self._learned_at(fact)) / timedelta(days=1)
        return _is_ours(fact) and days > self._limits.learned_facts_ttl_days

    def _learned_at(self, fact: Record) -> datetime:
        return parse_time(fact.get("learned_at")) or self._now


def _is_ours(fact: Record) -> bool:
    return fact.get("source") == _OURS


def _parse(text: str, path: Path) -> Record:
    saved = parse_record(text.strip() or "{}")
    if saved is None or not isinstance(saved.setdefault("facts", []), list):
        raise Failure(f'{path} is not a JSON object with a list "facts"; repair it or move it away')
    return saved
