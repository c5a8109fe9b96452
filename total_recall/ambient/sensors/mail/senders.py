"""What a model has made of each sender's mail, so that it need not be asked every time."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Edit
from total_recall.core.workspace.records import Record, parse_record, read_json

_LOW, _HIGH = 0.3, 0.7
# After this long the model is asked again, so no verdict stands for good.
_TRUSTED = timedelta(days=7)
_KEPT = timedelta(days=365)
# Older ratings count for at most this many, so that a mean can still move.
_MOST_WEIGHT = 5


class SenderCache:
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.settings.connectors.scoring
        self.path: Path = (
            workspace.paths.resolve(settings.sender_cache_file)
            if settings.sender_cache_file
            else workspace.paths.sensor_state / "sender-cache.json"
        )
        self._threshold = settings.cache_threshold
        self._now = workspace.now()
        self._entries = read_json(self.path)

    def verdict(self, address: str) -> float | None:
        """The sender's mean, if it is well founded and clearly high or low."""
        own = address in self._entries
        # The shell version kept whole domains. A low one would mute everybody who shares it.
        mean, count, updated = _read(self._entries.get(address if own else address.split("@")[-1]))
        if count < self._threshold or not updated or self._now - updated > _TRUSTED:
            return None
        return mean if mean >= _HIGH or (own and mean <= _LOW) else None

    def learning(self, ratings: Sequence[tuple[str, float]]) -> Edit:
        """An edit, because all accounts share the file."""

        def learn(text: str) -> str:
            entries = parse_record(text) or {}
            for address, score in ratings:
                entries[address] = self._with_rating(entries.get(address), score)
            kept = {
                sender: entry
                for sender, entry in entries.items()
                if self._now - (_read(entry)[2] or self._now) < _KEPT
            }
            return json.dumps(kept, ensure_ascii=False) + "\n"

        return learn

    def _with_rating(self, entry: object, score: float) -> Record:
        mean, count, _ = _read(entry)
        weight = min(count, _MOST_WEIGHT)
        mean = round((mean * weight + score) / (weight + 1), 3)
        return {"avg_score": mean, "count": count + 1, "last_updated": stamp(self._now)}


def _read(entry: object) -> tuple[float, int, datetime | None]:
    fields = entry if isinstance(entry, dict) else {}
    count = int(number(fields.get("count"), 0, 1e9, 0))
    return number(fields.get("avg_score"), 0, 1, 0.5), count, parse_time(fields.get("last_updated"))
