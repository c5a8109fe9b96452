"""Which insights alert the user and when, and how far each alert has got."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.settings.ambient import Emergency
from total_recall.core.settings.schema import enabled_packages
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record
from total_recall.store.events.insights import History, Insight, parse_insight

# For an urgent insight that names no expiry.
_URGENT_FOR = timedelta(hours=limits.URGENT_HOURS)

_REMEMBERED_FOR = timedelta(days=30)
_CHANNELS = ("telegram", "discord", "webhook", "apprise")


def in_quiet_hours(workspace: Workspace) -> bool:
    quiet = workspace.settings.notifications.quiet_hours
    if not quiet.enabled:
        return False
    zone = workspace.zone
    if quiet.timezone:
        zone = workspace.find_zone(quiet.timezone, "notifications.quiet_hours.timezone")
    hour = workspace.now().astimezone(zone).hour
    if quiet.start_hour <= quiet.end_hour:
        return quiet.start_hour <= hour < quiet.end_hour
    return hour >= quiet.start_hour or hour < quiet.end_hour


def will_alert(insight: Insight, rule: Emergency) -> bool:
    """Now, or when its expiry comes near."""
    has_deadline = insight.urgent or insight.expires is not None
    return insight.importance >= rule.importance and has_deadline and not insight.routine


def is_due(insight: Insight, rule: Emergency, now: datetime) -> bool:
    window = timedelta(seconds=rule.expires_within_seconds)
    return will_alert(insight, rule) and (insight.urgent or insight.expires_within(window, now))


def deadline(insight: Insight) -> datetime:
    return insight.expires or insight.timestamp + _URGENT_FOR


@dataclass(slots=True)
class Alert:
    insight: Insight
    # Stands in for the insight's own words.
    wording: str = ""
    # A summary of alerts that expired unsent. It does not count towards the daily cap.
    is_summary: bool = False
    # The channels that have it.
    delivered: list[str] = field(default_factory=list)
    # By channel: how often it was tried, and when it may be tried again.
    tries: dict[str, int] = field(default_factory=dict)
    retry_at: dict[str, str] = field(default_factory=dict)

    def open_channels(self, channels: Iterable[str]) -> list[str]:
        return [
            channel
            for channel in channels
            if channel not in self.delivered
            and self.tries.get(channel, 0) <= len(limits.ALERT_RETRY_MINUTES)
        ]

    def count_try(self, channel: str, now: datetime) -> None:
        tries = self.tries.get(channel, 0)
        self.tries[channel] = tries + 1
        if tries < len(limits.ALERT_RETRY_MINUTES):
            self.retry_at[channel] = stamp(
                now + timedelta(minutes=limits.ALERT_RETRY_MINUTES[tries])
            )

    def give_up(self, channel: str) -> None:
        self.tries[channel] = len(limits.ALERT_RETRY_MINUTES) + 1

    def to_record(self) -> Record:
        insight = self.insight.to_note() | {"timestamp": stamp(self.insight.timestamp)}
        # By these, `forget` removes the whole alert with its wording.
        own = {"id": self.insight.id, "sources": list(self.insight.sources)}
        return own | {name: getattr(self, name) for name in self.__slots__} | {"insight": insight}

    @classmethod
    def from_record(cls, record: Record, now: datetime) -> "Alert":
        note = record["insight"]
        insight = parse_insight(note, parse_time(note["timestamp"]) or now)
        known = {name: record[name] for name in cls.__slots__ if name in record}
        known["insight"] = insight
        return cls(**known)


class Outbox:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.paths.state / "outbox.json"
        self._rule = workspace.settings.thresholds.emergency
        self._saved = saved = self._read()
        now, is_today = workspace.now(), saved.get("day") == workspace.today().isoformat()
        alerts = (Alert.from_record(record, now) for record in saved.get("waiting", []))
        self.waiting = {alert.insight.id: alert for alert in alerts}
        self.sent_today: int = saved["sent_today"] if is_today else 0
        self.summarised_today: bool = is_today and saved["summarised_today"]
        # By channel: the end of the pause that it asked for.
        self.paused_until: dict[str, str] = dict(saved.get("paused_until", {}))
        # Insights that had expired before any run saw them.
        self.too_late: list[Insight] = []
        oldest = stamp(now - _REMEMBERED_FOR)
        self._done = {id: at for id, at in saved.get("done", {}).items() if at >= oldest}
        # Each delivery's `id`, `channel` and time (`at`), oldest first. It holds no words.
        self.sent: list[Record] = [one for one in saved.get("sent", []) if one["at"] >= oldest]

    def take_in(self, history: History) -> None:
        """An alert enters before it is due, since its deadline may outlast the history."""
        now = self._workspace.now()
        for id, alert in list(self.waiting.items()):
            alert.insight = history.insights.get(id, alert.insight)
            is_wanted = alert.is_summary or will_alert(alert.insight, self._rule)
            if not is_wanted or history.has_withdrawn(id, alert.insight.about):
                del self.waiting[id]
                if alert.delivered:
                    self._done[id] = stamp(now)
        for id, insight in history.insights.items():
            is_new = id not in self.waiting and id not in self._done
            if is_new and will_alert(insight, self._rule):
                if deadline(insight) > now:
                    self.waiting[id] = Alert(insight)
                else:
                    self.too_late.append(insight)
                    self._done[id] = stamp(now)

    def due(self) -> list[Alert]:
        """The most important first, then the one that has least time."""
        now = self._workspace.now()
        due = [
            alert
            for alert in self.waiting.values()
            if deadline(alert.insight) > now
            and (alert.is_summary or is_due(alert.insight, self._rule, now))
        ]
        return sorted(due, key=lambda alert: (-alert.insight.importance, deadline(alert.insight)))

    def expired(self) -> list[Alert]:
        now = self._workspace.now()
        return [alert for alert in self.waiting.values() if deadline(alert.insight) <= now]

    def room_today(self) -> int:
        return max(0, self._rule.max_alerts_per_day - self.sent_today)

    def count_delivery(self, alert: Alert, channel: str) -> None:
        if not alert.delivered and not alert.is_summary:
            self.sent_today += 1
        alert.delivered.append(channel)
        now = stamp(self._workspace.now())
        self.sent.append({"id": alert.insight.id, "channel": channel, "at": now})

    def close(self, alert: Alert) -> None:
        self.waiting.pop(alert.insight.id, None)
        self._done[alert.insight.id] = stamp(max(self._workspace.now(), deadline(alert.insight)))

    def save(self) -> None:
        state = {
            "day": self._workspace.today().isoformat(),
            "sent_today": self.sent_today,
            "summarised_today": self.summarised_today,
            "paused_until": self.paused_until,
            "waiting": [alert.to_record() for alert in self.waiting.values()],
            "done": self._done,
            "sent": self.sent,
        }
        if self._saved or self.waiting or self._done or self.sent_today:
            plan = Plan()
            plan.write_json(self._path, state)
            self._workspace.commit(plan)

    def _read(self) -> Record:
        saved = parse_record(read_leniently(self._path) or "{}")
        if saved is None:
            raise Failure(f"{self._path} is damaged; delete it, and recent alerts may come again")
        return saved


def enabled_channels(workspace: Workspace) -> list[str]:
    settings = workspace.settings.notifications
    return [
        *(name for name in _CHANNELS if getattr(settings, name).enabled),
        *(f"packages.{name}" for name in enabled_packages(settings.packages)),
    ]
