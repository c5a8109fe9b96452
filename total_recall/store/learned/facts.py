"""Learned facts. They live in the vault, which is opened only when there is something to do."""

from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.origin import Origin
from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.events.insights import Insight
from total_recall.store.vault.facts_file import FactsFile, fact_of
from total_recall.store.vault.files import fingerprint

_OURS = "ambient_actions"
_COMPARED = 50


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
            from total_recall.store.learned.fact_nodes import as_rows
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
        from total_recall.store.learned.fact_nodes import FactNodes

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
