"""What a run keeps track of: its conclusions, its follow-ups, and new urgent events."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from total_recall.ambient.outbox import deadline
from total_recall.core.clock import parse_expiry, parse_time, stamp
from total_recall.core.origin import as_origin
from total_recall.core.text.display import one_line
from total_recall.core.text.values import strings
from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_records
from total_recall.store.events.bus import Bus
from total_recall.store.events.insights import BUILT_IN, History, Insight, insight_id
from total_recall.store.events.steering import Steering

_LEAST_IMPORTANCE = 0.75
_CHECK_IN_IMPORTANCE = 0.85
_KEPT_FOR = timedelta(days=30)
_OCCASIONS = (
    "(?i)tonight|tomorrow|this evening|upcoming|approaching|about to|birthday|gcse|exam"
    "|parents'? evening|school event|medical|interview|consult|appointment|hospital|dentist|surgery"
)

# Each with the hour at which it ends.
_PERIODS = {"early_morning": 9, "morning": 12, "afternoon": 17, "evening": 20, "late_evening": 24}


class FollowUps:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.paths.follow_ups
        self.pending = [
            record for record in read_records(self._path, workspace.warn) if _is_pending(record)
        ]

    def note(self, plan: Plan, insights: Iterable[Insight]) -> None:
        for insight in filter(_deserves_follow_up, insights):
            if not any(insight.content[:50] in _subject(record) for record in self.pending):
                self.pending.append(self._record(insight))
                plan.append_records(self._path, self.pending[-1:])

    def check_in(self, plan: Plan) -> list[Insight]:
        """In the morning, an insight for each follow-up whose occasion is over."""
        now = self._workspace.now()
        is_morning = now.astimezone(self._workspace.zone).hour < 12
        due = [record for record in self.pending if is_morning and self._is_over(record, now)]
        if not due:
            return []

        def revise(record: Record) -> Record | None:
            if record in due:
                return record | {"status": "delivered", "delivered_at": stamp(now)}
            delivered = parse_time(record.get("delivered_at")) or now
            return record if now - delivered <= _KEPT_FOR else None

        plan.revise_records(self._path, revise)
        self.pending = [record for record in self.pending if record not in due]
        return [self._check_in(record, now) for record in due]

    def withdraw(self, plan: Plan, keys: set[str]) -> None:
        """Nobody should be asked how a cancelled appointment went."""
        gone = [record for record in self.pending if keys & set(strings(record.get("about")))]
        if gone:
            plan.revise_records(self._path, lambda record: None if record in gone else record)
            self.pending = [record for record in self.pending if record not in gone]

    def _is_over(self, record: Record, now: datetime) -> bool:
        over = parse_expiry(record.get("after") or record.get("date"), self._workspace.zone)
        return over is None or over <= now

    def _check_in(self, record: Record, now: datetime) -> Insight:
        tomorrow = self._workspace.today() + timedelta(days=1)
        return Insight(
            id=insight_id("follow-up", _subject(record), str(record.get("created"))),
            timestamp=now,
            thread="planning",
            content=f"CHECK IN: ask how this went: {_subject(record)}",
            importance=_CHECK_IN_IMPORTANCE,
            expires=parse_expiry(tomorrow.isoformat(), self._workspace.zone),
            tags=("family", "follow-up"),
            origin=as_origin(record.get("origin"), "external"),
            sources=(*strings(record.get("sources")), *strings(record.get("insight"))),
            routine=True,
        )

    def _record(self, insight: Insight) -> Record:
        return {
            "event": insight.content.partition(".")[0][:120],
            "date": self._workspace.today().isoformat(),
            "why": insight.content[:200],
            "follow_up": "Ask how it went.",
            "importance": insight.importance,
            "tags": list(insight.tags),
            "status": "pending",
            "created": stamp(insight.timestamp),
            "source_thread": insight.thread,
            "after": insight.expires and stamp(insight.expires),
            "origin": insight.origin,
            "insight": insight.id,
            "sources": list(insight.sources),
            "about": list(insight.about),
        }


def _is_pending(record: Record) -> bool:
    return (record.get("status") or "pending") == "pending" and bool(_subject(record))


def _subject(record: Record) -> str:
    return one_line(str(record.get("why") or record.get("event") or ""))


def _deserves_follow_up(insight: Insight) -> bool:
    return (
        insight.importance >= _LEAST_IMPORTANCE
        and insight.expires is not None
        and insight.thread in ("reasoning", "planning")
        and any(tag.lower() in ("family", "health") for tag in insight.tags)
        and "follow-up" not in insight.tags
        and re.search(_OCCASIONS, insight.content) is not None
    )


class UrgentWatch:
    def __init__(self, workspace: Workspace) -> None:
        """Make it before the bus is read."""
        self._bus = Bus(workspace)
        self._least = workspace.settings.thresholds.emergency.importance
        self._steering = Steering(workspace)
        self._version = version_of(self._bus.path)
        self._has_seen_one = False
        # The lines of the bus that the run has read and not yet dealt with.
        self.known: Collection[str] = ()

    def has_seen_one(self) -> bool:
        if not self._has_seen_one and (version := version_of(self._bus.path)) != self._version:
            self._version = version
            self._has_seen_one = any(
                event.importance >= self._least or self._steering.asks_for(event)
                for key, event in self._bus.unread().events.items()
                if key not in self.known
            )
        return self._has_seen_one


class Recorder:
    def __init__(self, workspace: Workspace, trigger: str) -> None:
        self._workspace = workspace
        self._trigger = trigger
        self.bus = Bus(workspace)
        self.history = History(workspace)
        self.follow_ups = FollowUps(workspace)
        self.upcoming: list[Insight] = []
        # The ids of the events that the rules have already spoken for.
        self.covered: set[str] = set()
        # What this run has done so far.
        self.written: list[Insight] = []
        self.events = 0

    def unsaid(self, insights: Iterable[Insight]) -> list[Insight]:
        """Those with a new id, unless an insight that still stands says just the same."""
        now, known = self._workspace.now(), self.history.insights
        standing = {_statement(insight) for insight in known.values() if deadline(insight) > now}
        new: dict[str, Insight] = {}
        for insight in insights:
            if insight.id not in known and _statement(insight) not in standing:
                new.setdefault(insight.id, insight)
                standing.add(_statement(insight))
        return list(new.values())

    def commit(
        self,
        plan: Plan,
        insights: Iterable[Insight],
        handled: Collection[str],
        withdrawn: Collection[str] = (),
        **fields: object,
    ) -> None:
        """`handled` are lines of the bus. `fields` say which model wrote the insights."""
        self.history.add({"withdrawn": list(withdrawn)})
        self.follow_ups.withdraw(plan, set(withdrawn))
        new = {insight.id: insight for insight in insights}
        if new or withdrawn or fields:
            record = self._record(new.values(), len(handled)) | fields
            if withdrawn:
                record["withdrawn"] = sorted(withdrawn)
            path = self._workspace.paths.rumination / f"{self._workspace.today()}.jsonl"
            plan.append_records(path, [record])
        self.follow_ups.note(plan, new.values())
        self.bus.mark_read(plan, handled)
        self._workspace.commit(plan)
        self.history.insights |= new
        self.written += new.values()
        self.events += len(handled)

    def _record(self, insights: Iterable[Insight], events: int) -> Record:
        now = self._workspace.now()
        local = now.astimezone(self._workspace.zone)
        return {
            "timestamp": stamp(now),
            "trigger": self._trigger,
            "time_context": {
                "time": stamp(now),
                "day": f"{local:%A}",
                "period": next(name for name, end in _PERIODS.items() if local.hour < end),
                "upcoming": [f"- {one.content}" for one in self.upcoming] or ["None detected"],
                "sources": [id for one in self.upcoming for id in (one.id, *one.sources)],
            },
            "rumination_notes": [insight.to_note() for insight in insights],
            "monologue_fragment": "",
            "events_processed": events,
            "model": BUILT_IN,
            "tokens_used": 0,
        }


def _statement(insight: Insight) -> tuple[object, ...]:
    return insight.content, insight.sources, insight.tags, insight.importance, insight.urgent
