"""Learned facts. They live in the vault. Other programs may add to their view, a JSON file."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.origin import Origin
from total_recall.core.text.display import digest, one_line
from total_recall.core.text.encoding import read_text
from total_recall.core.text.redact import storable_values
from total_recall.core.text.values import number, strings
from total_recall.core.text.words import normal_form
from total_recall.core.workspace.files import fingerprint
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_json
from total_recall.store.events.insights import Insight
from total_recall.store.vault.node import UNDATED, Node

_OURS = "ambient_actions"
_COMPARED = 50

# Marks a node as a learned fact, and says who learned it.
_LEARNED_BY = "x_learned_by"
_CONFIDENCE = 0.8


class FactsFile:
    def __init__(self, workspace: Workspace) -> None:
        self.path: Path = workspace.paths.rumination / "learned-facts.json"

    def rows(self) -> list[Record]:
        return [row for row in self._parse(read_text(self.path))["facts"] if fact_of(row)]

    def edit(self, plan: Plan, change: Callable[[list[Any]], list[Any]]) -> None:
        """`change` gets the list as it is at the commit, with whatever else people put into it."""

        def rewrite(text: str) -> str:
            saved = self._parse(text)
            changed = change(saved["facts"])
            if changed == saved["facts"]:
                return text
            return json.dumps(saved | {"facts": changed}, ensure_ascii=False, indent=2) + "\n"

        plan.edit(self.path, rewrite)

    def _parse(self, text: str) -> Record:
        saved = parse_record(text.strip() or "{}")
        if saved is None or not isinstance(saved.setdefault("facts", []), list):
            raise Failure(
                f'{self.path} is not a JSON object with a list "facts"; repair it or move it away'
            )
        return saved


def fact_of(row: object) -> str:
    fact = row.get("fact") if isinstance(row, dict) else None
    return fact.strip() if isinstance(fact, str) else ""


class Fact(NamedTuple):
    text: str
    origin: Origin


def learned_facts(workspace: Workspace) -> list[Fact]:
    """Newest first. A damaged file gives a warning and no facts."""
    try:
        rows = Facts(workspace).current()
    except Failure as error:
        workspace.warn(str(error))
        return []
    return [Fact(one_line(fact_of(row)), "external") for row in reversed(rows)]


class Facts:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._file = FactsFile(workspace)
        self._rows = self._file.rows()
        self._learned: list[Record] = []
        # Hashes of the rows that we last wrote: these must not come back once their nodes are gone.
        self._state: Path = workspace.paths.state / "learned-facts.json"
        self._last = read_json(self._state)

    def current(self) -> list[Record]:
        rows = self._rows
        if rows and self._last.get("vault") != fingerprint(self._workspace.paths.vault):
            from total_recall.store.vault.store import Vault

            rows = as_rows(Vault(self._workspace).nodes()) + self._added(rows)
        return [row for row in rows if not self._has_expired(row)]

    def learn(self, text: str, insight: Insight) -> bool:
        """Whether it was new."""
        start = text.casefold()[:_COMPARED]
        known = [*self.current(), *self._learned]
        if any(fact_of(row).casefold()[:_COMPARED] == start for row in known):
            return False
        learned_at = stamp(self._workspace.now())
        self._learned.append(
            {"fact": text, "source": _OURS, "learned_at": learned_at}
            | {"tags": list(insight.tags), "sources": [insight.id]}
        )
        return True

    def save(self, plan: Plan) -> list[Record]:
        """Hold the "vault" lock until the commit. Returns the facts that were pruned."""
        # `forget` may have been at work while the model thought.
        rows, vault = self._file.rows(), fingerprint(self._workspace.paths.vault)
        is_current = self._last == {"vault": vault, "rows": _marks(rows)}
        is_unused = not (rows or self._last or self._workspace.paths.vault.is_dir())
        if (is_current or is_unused) and not self._learned and not self._to_prune(rows):
            return []

        nodes = FactNodes(self._workspace, plan)
        refused = [row for row in self._added(rows) + self._learned if not nodes.admit(row)]
        pruned = self._to_prune(nodes.rows())
        nodes.retire(pruned)
        view = nodes.rows(earlier=rows)
        # A row that arrived just now stays for the next run.
        self._file.edit(plan, lambda now: view + [r for r in now if r in refused or r not in rows])
        plan.write_json(self._state, {"vault": vault, "rows": _marks(view)})
        return pruned

    def _added(self, rows: list[Record]) -> list[Record]:
        """The rows that somebody else has put into the file."""
        written = set(strings(self._last.get("rows")))
        return [row for row in rows if digest(fact_of(row)) not in written]

    def _to_prune(self, rows: list[Record]) -> list[Record]:
        """Only our own facts ever go: the expired ones, then the oldest above the cap."""
        kept = [row for row in rows if not self._has_expired(row)]
        surplus = len(kept) - self._workspace.settings.ambient_actions.learned_facts_max
        ours = [row for row in kept if row.get("source") == _OURS]
        return [*filter(self._has_expired, rows), *ours[: max(surplus, 0)]]

    def _has_expired(self, row: Record) -> bool:
        now = self._workspace.now()
        days = (now - (parse_time(row.get("learned_at")) or now)) / timedelta(days=1)
        limit = self._workspace.settings.ambient_actions.learned_facts_ttl_days
        return row.get("source") == _OURS and days > limit


def _marks(rows: list[Record]) -> list[str]:
    return strings([digest(fact_of(row)) for row in rows])


class FactNodes:
    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self._workspace = workspace
        from total_recall.store.vault.admission import VaultTransaction  # not in an idle run

        self._transaction = VaultTransaction(workspace, plan)

    def admit(self, row: Record) -> bool:
        """Any program can write to the file, so whatever a row claims, it is outside text."""
        candidate = Node(
            body=fact_of(row),
            origin="external",
            confidence=number(row.get("confidence"), 0, 1, _CONFIDENCE),
            tags=tuple(strings(row.get("tags"))),
            sources=tuple(strings(row.get("sources"))),
            created=parse_time(row.get("learned_at")) or UNDATED,
            front_matter={_LEARNED_BY: str(row.get("source") or "unknown")[:100]},
        )
        try:
            self._transaction.admit(candidate)
        except BadUsage as error:
            self._workspace.warn(f"a learned fact stays out of the vault: {error}")
            return False
        return True

    def retire(self, rows: Sequence[Record]) -> None:
        for node in _learned(self._transaction.nodes.values()):
            if _row(node) in rows:
                self._transaction.retire(node.id, status="deprecated")

    def rows(self, earlier: Sequence[Record] = ()) -> list[Record]:
        """Keys that other programs gave a row in `earlier` are kept."""
        extras = {normal_form(fact_of(row)): row for row in map(storable_values, earlier)}
        return [
            extras.get(normal_form(row["fact"]), {}) | row
            for row in as_rows(self._transaction.nodes.values())
        ]


def as_rows(nodes: Iterable[Node]) -> list[Record]:
    """Oldest first."""
    return list(map(_row, _learned(nodes)))


def _learned(nodes: Iterable[Node]) -> list[Node]:
    found = (node for node in nodes if node.is_active and _LEARNED_BY in node.front_matter)
    return sorted(found, key=lambda node: (node.created, node.id))


def _row(node: Node) -> Record:
    return {
        "fact": node.body,
        # Once the user has approved a fact, it is no longer ours to prune.
        "source": "user" if node.is_approved else node.front_matter[_LEARNED_BY],
        "confidence": node.confidence,
        "learned_at": stamp(node.created),
        "tags": list(node.tags),
    }
