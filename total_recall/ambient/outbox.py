"""Which insights alert the user and when, and how far each alert has got."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.settings.ambient import Emergency
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record
from total_recall.store.events.insights import History, Insight, parse_insight
from total_recall.store.events.steering import MUTED, Steering

# For an urgent insight that names no expiry.
_URGENT_FOR = timedelta(hours=limits.URGENT_HOURS)

_REMEMBERED_FOR = timedelta(days=30)
# By then an emergency has taken its course, and is not worth a night's sleep.
_EMERGENCY_FOR = timedelta(hours=12)
_AFTER_A_SNOOZE = timedelta(hours=12)
_EMERGENCY_RETRY = timedelta(minutes=5)
# How long before a deadline, the quiet hours or midnight an alert is not held any longer.
LEAD = timedelta(minutes=30)

# What can hold an alert back. Nothing holds one that was `ASKED` for, at a time of the user's.
ASKED, EMERGENCY, ALWAYS, ORDINARY = LEVELS = ("asked", "emergency", "always", "ordinary")


def in_quiet_hours(workspace: Workspace, ahead: timedelta = timedelta()) -> bool:
    quiet = workspace.settings.notifications.quiet_hours
    if not quiet.enabled:
        return False
    zone = workspace.zone
    if quiet.timezone:
        zone = workspace.find_zone(quiet.timezone, "notifications.quiet_hours.timezone")
    hour = (workspace.now() + ahead).astimezone(zone).hour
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
    # A bundle of alerts that were held back, or the brief. It counts towards no limit.
    is_summary: bool = False
    level: str = ORDINARY
    # When it first could have been sent, and when a snooze ends.
    due_since: str = ""
    not_before: str = ""
    # The channels that have it.
    delivered: list[str] = field(default_factory=list)
    # By channel: how often it was tried, and when it may be tried again.
    tries: dict[str, int] = field(default_factory=dict)
    retry_at: dict[str, str] = field(default_factory=dict)

    @property
    def deadline(self) -> datetime:
        woken = parse_time(self.not_before)
        return woken + _AFTER_A_SNOOZE if woken else deadline(self.insight)

    @property
    def delivery_id(self) -> str:
        """After a snooze it differs, or a receiver would take the alert for a retry."""
        return self.insight.id + (self.not_before and f"-{digest(self.not_before, length=4)}")

    def open_channels(self, channels: Iterable[str]) -> list[str]:
        return [
            channel
            for channel in channels
            if channel not in self.delivered
            and self.tries.get(channel, 0) <= len(limits.ALERT_RETRY_MINUTES)
        ]

    def count_try(self, channel: str, now: datetime) -> None:
        """An emergency is tried for as long as it is one."""
        tries = self.tries.get(channel, 0)
        self.tries[channel] = tries + 1
        if self.level == EMERGENCY and tries:
            self.tries[channel], self.retry_at[channel] = tries, stamp(now + _EMERGENCY_RETRY)
        elif tries < len(limits.ALERT_RETRY_MINUTES):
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
        self._saved = saved = parse_record(read_leniently(self._path) or "{}")
        if saved is None:
            raise Failure(f"{self._path} is damaged; delete it, and recent alerts may come again")
        now, is_today = workspace.now(), saved.get("day") == workspace.today().isoformat()
        alerts = (Alert.from_record(record, now) for record in saved.get("waiting", []))
        self.waiting = {alert.insight.id: alert for alert in alerts}
        self.sent_today: int = saved["sent_today"] if is_today else 0
        # By channel: the end of the pause that it asked for.
        self.paused_until: dict[str, str] = dict(saved.get("paused_until", {}))
        # Insights that had expired before any run saw them.
        self.too_late: list[Insight] = []
        oldest = stamp(now - _REMEMBERED_FOR)
        self._done = {id: at for id, at in saved.get("done", {}).items() if at >= oldest}
        # Why those that are done were not sent by themselves.
        self.outcomes: dict[str, str] = {
            id: outcome for id, outcome in saved.get("outcomes", {}).items() if id in self._done
        }
        # By a digest of its words, when each was last raised.
        self._episodes: dict[str, str] = saved.get("episodes", {})
        # By level, when the last bundle was made.
        self.bundled: dict[str, str] = dict(saved.get("bundled", {}))
        # Each delivery's `id`, `channel`, `level` and time (`at`), oldest first. It holds no words.
        self.sent: list[Record] = [one for one in saved.get("sent", []) if one["at"] >= oldest]

    def knows(self, id: str) -> bool:
        return id in self.waiting or id in self._done

    def take_in(self, history: History) -> None:
        """An alert enters before it is due, since its deadline may outlast the history."""
        now, steering = self._workspace.now(), Steering(self._workspace)
        for id, insight in history.insights.items():
            if id in self._done and id not in self.waiting:
                continue
            insight = steering.raised(insight)
            if id in self.waiting:
                self.waiting[id].insight = insight
            elif will_alert(insight, self._rule):
                self._admit(Alert(insight))
        for id, alert in list(self.waiting.items()):
            if alert.is_summary:
                continue
            verdict = steering.verdict_on(alert.insight)
            is_wanted = alert.not_before or will_alert(alert.insight, self._rule)
            if not is_wanted or history.has_withdrawn(id, alert.insight.about):
                del self.waiting[id]
                if alert.delivered:
                    self._done[id] = stamp(now)
                else:
                    self._episodes.pop(alert.insight.episode, None)
            elif not alert.not_before:
                alert.level = _level(alert.insight, verdict.alert, now)
                if verdict.alert in ("never", MUTED):
                    self.close(alert, verdict.reason)

    def _admit(self, alert: Alert) -> None:
        insight = alert.insight
        if alert.deadline <= self._workspace.now():
            self.too_late.append(insight)
            self.close(alert, "it had expired")
            return
        episode = insight.episode
        last = parse_time(self._episodes.get(episode))
        self._episodes[episode] = stamp(insight.timestamp)
        if last and insight.is_soon_after(last):
            self.close(alert, "it repeats an earlier alert")
        else:
            self.waiting[insight.id] = alert

    def due(self) -> list[Alert]:
        """The most pressing level first, then the most important, then the one with least time."""
        now = self._workspace.now()
        due = [
            alert
            for alert in self.waiting.values()
            if alert.deadline > now and alert.not_before <= stamp(now)
            if alert.is_summary or alert.not_before or self._has_come(alert, now)
        ]
        return sorted(due, key=lambda x: (LEVELS.index(x.level), -x.insight.importance, x.deadline))

    def _has_come(self, alert: Alert, now: datetime) -> bool:
        """What runs out in the night, or just after it, is due in the evening."""
        insight, left = alert.insight, alert.deadline - now
        if insight.urgent:
            return (insight.shown_from or now) <= now
        is_evening = left < timedelta(days=1) and in_quiet_hours(self._workspace, LEAD)
        is_too_late = is_evening and in_quiet_hours(self._workspace, left - 2 * LEAD)
        return is_too_late or is_due(insight, self._rule, now)

    def expired(self) -> list[Alert]:
        now = self._workspace.now()
        return [alert for alert in self.waiting.values() if alert.deadline <= now]

    def room(self, level: str) -> int:
        """How many more may go by themselves."""
        if level == ORDINARY:
            return max(0, self._rule.max_alerts_per_day - self.sent_today)
        if level == ASKED:
            return len(self.waiting)
        since = stamp(self._workspace.now() - timedelta(hours=1))
        recent = {one["id"] for one in self.sent if one.get("level") == level and one["at"] > since}
        return max(0, self._rule.max_emergencies_per_hour - len(recent))

    def count_delivery(self, alert: Alert, channel: str) -> None:
        level = "summary" if alert.is_summary else alert.level
        if not alert.delivered and level == ORDINARY:
            self.sent_today += 1
        alert.delivered.append(channel)
        for other in self.waiting.values():  # the channel works again
            other.retry_at.pop(channel, None)
        now = stamp(self._workspace.now())
        self.sent.append({"id": alert.insight.id, "channel": channel, "level": level, "at": now})

    def close(self, alert: Alert, outcome: str = "") -> None:
        id = alert.insight.id
        self.waiting.pop(id, None)
        self._done[id] = stamp(max(self._workspace.now(), alert.deadline))
        if outcome:
            self.outcomes[id] = outcome

    def save(self, plan: Plan | None = None) -> None:
        """Together with the rest of `plan`."""
        since = stamp(self._workspace.now() - _URGENT_FOR)
        state = {
            "day": self._workspace.today().isoformat(),
            "sent_today": self.sent_today,
            "bundled": self.bundled,
            "paused_until": self.paused_until,
            "waiting": [alert.to_record() for alert in self.waiting.values()],
            "done": self._done,
            "outcomes": self.outcomes,
            "episodes": {episode: at for episode, at in self._episodes.items() if at > since},
            "sent": self.sent,
        }
        if self._saved or self.waiting or self._done or self.sent_today:
            plan = Plan() if plan is None else plan
            plan.write_json(self._path, state)
            self._workspace.commit(plan)


def _level(insight: Insight, asked: str, now: datetime) -> str:
    is_fresh = now - (insight.shown_from or insight.happened or insight.timestamp) < _EMERGENCY_FOR
    if insight.is_emergency and is_fresh:
        return EMERGENCY
    return ALWAYS if asked in ("always", "emergency") else ORDINARY


def filled_outbox(workspace: Workspace, history: History | None = None) -> Outbox:
    outbox = Outbox(workspace)
    outbox.take_in(history or History(workspace))
    return outbox


def enabled_channels(workspace: Workspace) -> list[str]:
    return workspace.settings.notifications.channels()
