"""The insights of the last week, less those that were withdrawn."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from pathlib import Path

from total_recall.core import limits
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.events.insights import Insight, parse_insights


class History:
    def __init__(self, workspace: Workspace, last_day: date | None = None) -> None:
        self._now, self._zone = workspace.now(), workspace.zone
        self.insights: dict[str, Insight] = {}
        # The ids of insights, and the keys of meetings and tasks that moved or ended.
        self._withdrawn: set[str] = set()
        for path in history_files(workspace, last_day or workspace.today()):
            for record in read_records(path, workspace.warn):
                self.add(record)

    def add(self, record: Record) -> None:
        if keys := set(strings(record.get("withdrawn"))):
            self._withdrawn |= keys
            self.insights = {
                id: insight
                for id, insight in self.insights.items()
                if keys.isdisjoint((id, *insight.about))
            }
        for insight in parse_insights(record, self._now, self._zone):
            self.insights[insight.id] = insight

    def live(self) -> list[Insight]:
        return [
            insight
            for insight in self.insights.values()
            if not insight.has_expired(self._now) and not _is_debris(insight)
        ]

    def since(self, moment: datetime) -> list[Insight]:
        return [insight for insight in self.insights.values() if insight.timestamp >= moment]

    def has_withdrawn(self, id: str, about: Iterable[str]) -> bool:
        """Also right for an insight that is older than the history."""
        return id not in self.insights and not self._withdrawn.isdisjoint((id, *about))


def history_files(workspace: Workspace, last_day: date) -> list[Path]:
    # Tomorrow has a file if the user has since moved to a zone further west.
    days = (last_day - timedelta(days_ago) for days_ago in range(limits.HISTORY_DAYS - 1, -2, -1))
    return [workspace.paths.rumination / f"{day}.jsonl" for day in days]


def _is_debris(insight: Insight) -> bool:
    """The shell version stored the replies that it could not parse."""
    return "debug" in insight.tags and insight.importance <= 0.3
