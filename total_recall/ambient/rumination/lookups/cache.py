"""cycle-state.json: recent results, which stand in for asking again."""

import hashlib
from datetime import datetime
from typing import NamedTuple

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.display import digest, one_line
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json

_TTL_HOURS = 4
_MAX_ENTRIES = 50


class Result(NamedTuple):
    tool: str
    query: str
    text: str
    at: datetime
    # `new`, `unchanged` or `changed`, beside the result before it.
    status: str
    # The ids of what prompted the query, which may repeat their words.
    sources: tuple[str, ...]

    @property
    def id(self) -> str:
        return f"l-{digest(self.tool, self.query, self.text)}"


class Cache:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.paths.rumination / "cycle-state.json"
        self._state = read_json(self._path)
        self._ttl_hours = number(self._state.get("ttl_hours"), 0, 1e6, _TTL_HOURS)
        self._most = int(number(self._state.get("max_entries"), 0, 1e6, _MAX_ENTRIES))
        saved = self._state.get("lookups")
        entries = [one for one in saved if isinstance(one, dict)] if isinstance(saved, list) else []
        # Oldest first. The file has the newest first.
        self._entries = {
            (str(one.get("tool")), str(one.get("query"))): one for one in entries[::-1]
        }
        self._has_changed = False

    def get(self, tool: str, query: str, sources: tuple[str, ...]) -> Result | None:
        """The shell version kept only the start of a result, which is no answer."""
        entry = self._entries.get((tool, query), {})
        at, text = self._fresh_since(entry), entry.get("result")
        if at is None or not isinstance(text, str):
            return None
        return Result(tool, query, one_line(text), at, "unchanged", sources)

    def put(self, tool: str, query: str, text: str, sources: tuple[str, ...]) -> Result:
        data = text.encode()
        checksum = hashlib.md5(data[:500], usedforsecurity=False).hexdigest()
        before = self._entries.pop((tool, query), {}).get("result_hash")
        status = "new" if not before else "unchanged" if before == checksum else "changed"
        result = Result(tool, query, text, self._workspace.now(), status, sources)
        self._entries[tool, query] = {
            "tool": tool,
            "query": query,
            "result_hash": checksum,
            "result_summary": data[:100].decode(errors="ignore"),
            "timestamp": stamp(result.at),
            "status": status,
            "id": result.id,
            "result": text,
            "sources": list(sources),
        }
        self._has_changed = True
        return result

    def save(self, plan: Plan) -> None:
        if self._has_changed:
            fresh = [entry for entry in self._entries.values() if self._fresh_since(entry)]
            usual = {"version": 1, "ttl_hours": _TTL_HOURS, "max_entries": _MAX_ENTRIES}
            news = {
                "last_updated": stamp(self._workspace.now()),
                "lookups": fresh[::-1][: self._most],
            }
            plan.write_json(self._path, usual | self._state | news)

    def _fresh_since(self, entry: Record) -> datetime | None:
        at = parse_time(entry.get("timestamp"))
        hours = (self._workspace.now() - at).total_seconds() / 3600 if at else -1
        return at if 0 <= hours < self._ttl_hours else None
