"""What actions leave behind: reminders, questions, drafts, and the log of what was done.

A question is a reminder that is due at once. A draft waits until its file is deleted.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from total_recall.core.clock import parse_time, parse_when, stamp
from total_recall.core.origin import Origin, as_origin
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.text.redact import storable
from total_recall.core.text.values import at, number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.store.events.insights import History, Insight

REMINDER = "reminder"
QUESTION = "question"

# How long each kind stays in the buffer if nobody dismisses it.
_SHOWN_FOR = {REMINDER: timedelta(days=7), QUESTION: timedelta(days=3)}


class Reminder(NamedTuple):
    id: str
    kind: str
    text: str
    due: datetime
    importance: float
    tags: tuple[str, ...] = ()
    origin: Origin = "external"
    # The insight that it came from, and the meetings and tasks that both depend on.
    insight: str = ""
    about: tuple[str, ...] = ()
    status: str = "pending"
    shown_until: datetime | None = None

    def is_open(self, now: datetime) -> bool:
        if self.status == "pending":
            return self.shown_until is None or now < self.shown_until
        return self.status == "delivered" and now < (self.shown_until or now)

    def is_due(self, now: datetime) -> bool:
        return self.due <= now and self.is_open(now)

    def delivery(self, now: datetime) -> Record:
        """The fields that say that it has reached the buffer."""
        until = self.shown_until or now + _SHOWN_FOR[self.kind]
        return {"status": "delivered", "delivered_at": stamp(now), "shown_until": stamp(until)}

    def to_record(self, now: datetime) -> Record:
        optional = {
            "insight": self.insight,
            "about": list(self.about),
            "shown_until": self.shown_until and stamp(self.shown_until),
        }
        return {
            "reminder": self.text,
            "trigger_at": stamp(self.due),
            "created_at": stamp(now),
            "importance": self.importance,
            "status": self.status,
            "tags": list(self.tags),
            "id": self.id,
            "kind": self.kind,
            "origin": self.origin,
        } | {key: value for key, value in optional.items() if value}


def reminder_id(text: str, moment: str) -> str:
    return f"r-{digest(text, moment, length=8)}"


def read_reminders(workspace: Workspace) -> list[Reminder]:
    path = workspace.paths.reminders
    records = read_records(path, workspace.warn)
    found = (_parse(workspace, record) for record in records if record.get("reminder"))
    return list({reminder.id: reminder for reminder in found}.values())


def add_reminders(plan: Plan, workspace: Workspace, reminders: list[Reminder]) -> None:
    now = workspace.now()
    plan.append_records(
        workspace.paths.reminders, (reminder.to_record(now) for reminder in reminders)
    )


def update_reminders(plan: Plan, workspace: Workspace, changes: Mapping[str, Record]) -> None:
    """`changes` holds new fields by id."""
    if changes:
        plan.revise_records(
            workspace.paths.reminders, lambda old: old | changes.get(id_of_reminder(old), {})
        )


def id_of_reminder(record: Record) -> str:
    written = reminder_id(str(record.get("reminder")), str(record.get("created_at")))
    return str(record.get("id") or written)


def _trigger(record: Record) -> datetime | None:
    """The shell version also stored words, and meant UTC."""
    written, created = record.get("trigger_at"), parse_time(record.get("created_at"))
    return parse_time(written) or (parse_when(str(written), created, UTC) if created else None)


def _parse(workspace: Workspace, record: Record) -> Reminder:
    status = str(record.get("status") or "pending").strip().lower()
    due = _trigger(record)
    if due is None and status == "pending":
        workspace.warn(
            f"{workspace.paths.reminders}: reminder {id_of_reminder(record)} has the time "
            f"{record.get('trigger_at')!r}, so it is shown now; move it with `reminders snooze`"
        )
    return Reminder(
        id=id_of_reminder(record),
        kind=QUESTION if record.get("kind") == QUESTION else REMINDER,
        text=one_line(storable(str(record["reminder"]))),
        due=due or parse_time(record.get("delivered_at")) or workspace.now(),
        importance=number(record.get("importance"), 0, 1, 0.5),
        tags=tuple(strings(record.get("tags"))),
        origin=as_origin(record.get("origin"), "external"),
        insight=str(record.get("insight") or ""),
        about=tuple(strings(record.get("about"))),
        status=status,
        shown_until=parse_time(record.get("shown_until")),
    )


class Draft(NamedTuple):
    path: Path
    title: str
    origin: Origin
    text: str


def waiting_drafts(workspace: Workspace) -> list[Draft]:
    """Newest first."""
    return [
        _read(workspace, path) for path in sorted(workspace.paths.drafts.glob("*.md"), reverse=True)
    ]


def write_draft(plan: Plan, workspace: Workspace, insight: Insight, text: str) -> Path:
    now, title = workspace.now(), shorten(insight.content, 80)
    slug = re.sub("[^a-z0-9]+", "-", title.lower())[:30].strip("-") or "draft"
    name = f"{now.astimezone(workspace.zone):%Y-%m-%d-%H}-{slug}-{digest(text, length=6)}.md"
    path = workspace.paths.drafts / name
    details = {
        "Created": stamp(now),
        "Importance": insight.importance,
        "Origin": insight.origin,
    }
    head = "\n".join(f"_{key}: {value}_" for key, value in details.items())
    head += f"\n<!-- insight={one_line(insight.id)} -->"  # by which `forget` finds the file
    plan.write(path, f"# Draft: {title}\n\n{head}\n\n---\n\n{text}\n")
    return path


def _read(workspace: Workspace, path: Path) -> Draft:
    head, rule, text = read_or_skip(path, workspace.warn).partition("\n---")
    title = re.search("(?m)^# Draft: (.*)", head)
    origin = re.search(r"(?m)^_Origin: (\w+?)_$", head)
    return Draft(
        path,
        one_line(title[1] if title else path.stem),
        as_origin(origin and origin[1], "external"),
        (text if rule else head).strip(),
    )


class Handled:
    def __init__(self, workspace: Workspace, history: History) -> None:
        self._workspace = workspace
        self._history = history
        self._path = state_path(workspace)
        self._log_path = _log_path(workspace)
        saved = read_json(self._path)
        self.ids = set(strings(saved.get("handled")))
        is_today = saved.get("day") == workspace.today().isoformat()
        self.notified_today = int(number(saved.get("notified"), 0, 1000, 0)) if is_today else 0

    def save(self, plan: Plan, handled: Iterable[str], notified: int) -> None:
        state = {
            "handled": sorted(self.ids.union(handled) & self._history.insights.keys()),
            "day": self._workspace.today().isoformat(),
            "notified": self.notified_today + notified,
        }
        plan.write_json(self._path, state)

    def log(self, plan: Plan, stage: str, payload: Record) -> None:
        record = {"timestamp": stamp(self._workspace.now()), "mode": "execute_actions_only"}
        plan.append_records(self._log_path, [record | {"stage": stage, "payload": payload}])


def state_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "ambient-actions.json"


def read_log(workspace: Workspace) -> list[Record]:
    return read_records(_log_path(workspace), workspace.warn)


def notices(workspace: Workspace) -> dict[str, str]:
    """By insight id, the words in which a model chose to have its alert sent."""
    done = (
        one.get("payload") for one in read_log(workspace) if one.get("stage") == "action_executed"
    )
    return {
        str(at(one, "insight")): str(at(one, "content"))
        for one in done
        if at(one, "action_type") == "notify"
    }


def _log_path(workspace: Workspace) -> Path:
    return workspace.paths.rumination / "ambient-actions-log.jsonl"
