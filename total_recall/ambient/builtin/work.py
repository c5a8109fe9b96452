"""What the user has to do: tasks, and commitments made in conversation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from total_recall.ambient.builtin.finding import PRESSING, finding
from total_recall.core.clock import local_day, local_time
from total_recall.store.events.agenda import Thing
from total_recall.store.events.insights import Insight, insight_id, parse_expiry
from total_recall.store.notes.note import Note

_TOP_PRIORITY = 4
_COMMITMENT_IMPORTANCE = 0.7
_LEAST_NOTE_IMPORTANCE = 3
_TIMELESS = ("rule", "preference", "habit")


def task_finding(task: Thing, now: datetime, zone: tzinfo) -> Insight:
    """Only a task of top priority with a time of day alerts, and only before that time."""
    when = (local_day if task.all_day else local_time)(task.start, zone) if task.start else ""
    if task.type == "task_overdue":
        content = f"Overdue{when and f' since {when}'}: {task.title}"
        insight = finding("overdue", [task], content, now, importance=task.importance, expires=None)
    else:
        alerts = task.priority == _TOP_PRIORITY and task.end is not None and not task.all_day
        insight = finding(
            "task",
            [task],
            f"Due{when and f' {when}'}: {task.title}",
            now,
            importance=max(task.importance, PRESSING) if alerts else task.importance,
            expires=task.end,
            alerts=alerts,
        )
    return replace(insight, urgent=True, routine=False) if task.urgent else insight


def commitments(notes: Iterable[Note], now: datetime, zone: tzinfo) -> Iterator[Insight]:
    """What was said on an earlier day about today or tomorrow."""
    today = now.astimezone(zone).date()
    for note in filter(_is_open_commitment, notes):
        if note.about in (today, today + timedelta(days=1)):
            yield Insight(
                id=insight_id("commitment", note.id, str(note.about)),
                timestamp=now,
                thread="planning",
                content=f"Coming up on {note.about:%a %-d %b} (said {note.day:%a %-d %b}): "
                f"{note.text}",
                importance=_COMMITMENT_IMPORTANCE,
                expires=parse_expiry(str(note.about), zone),
                tags=("commitment",),
                origin=note.origin,
                sources=(note.id,),
                routine=True,
                built_in=True,
            )


def _is_open_commitment(note: Note) -> bool:
    is_ahead = note.day is not None and note.about is not None and note.about > note.day
    is_open = not note.replaced_by and note.tags.get("status") != "done"
    matters = note.type not in _TIMELESS and note.importance >= _LEAST_NOTE_IMPORTANCE
    return is_ahead and is_open and matters
