"""What the user can do with reminders and questions."""

from datetime import datetime

from total_recall.ambient.buffer import STAGE, refresh_buffer
from total_recall.core.clock import local_time, parse_when, stamp
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import as_outside, one_line, shorten
from total_recall.core.text.redact import redact, storable
from total_recall.core.text.values import by_start
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.events.actions import (
    REMINDER,
    Reminder,
    add_reminders,
    read_reminders,
    reminder_id,
    update_reminders,
)
from total_recall.store.events.buffer import gather

_IMPORTANCE = 0.8


def list_reminders(workspace: Workspace) -> Report:
    reminders = _open_reminders(workspace)
    lines = [_line(workspace, reminder) for reminder in reminders]
    data = [_data(reminder) for reminder in reminders]
    return Report("\n".join(lines) or "No reminders or questions are waiting.", data)


def add_reminder(workspace: Workspace, text: str, when: str) -> Report:
    text, due = one_line(storable(text)), future_time(workspace, when)
    if not text:
        raise BadUsage("the reminder has no text; say what to remind you of")
    id = reminder_id(text, stamp(due))
    reminder, plan = Reminder(id, REMINDER, text, due, _IMPORTANCE, origin="user"), Plan()
    if reminder not in read_reminders(workspace):
        add_reminders(plan, workspace, [reminder])
    workspace.commit(plan)
    refresh_buffer(workspace)
    return Report(f"Added {_line(workspace, reminder)}", _data(reminder))


def snooze_reminder(workspace: Workspace, id: str, when: str) -> Report:
    due = future_time(workspace, when)
    fields = {"status": "pending", "trigger_at": stamp(due), "shown_until": None}
    reminder = _change(workspace, id, fields)._replace(due=due)
    return Report(f"Snoozed {_line(workspace, reminder)}", _data(reminder))


def dismiss_reminder(workspace: Workspace, id: str) -> Report:
    fields = {"status": "dismissed", "dismissed_at": stamp(workspace.now())}
    reminder = _change(workspace, id, fields)
    return Report(f"Dismissed {reminder.id}  {_text(reminder)}", {"id": reminder.id})


def _change(workspace: Workspace, id: str, fields: Record) -> Reminder:
    known, plan = {one.id: one for one in _open_reminders(workspace)}, Plan()
    reminder = known[by_start(known, id, "waiting reminder or question", "reminders list")]
    update_reminders(plan, workspace, {reminder.id: fields})
    with workspace.lock(STAGE):  # or selection might mark it delivered again
        workspace.commit(plan)
    refresh_buffer(workspace)
    return reminder


def _open_reminders(workspace: Workspace) -> list[Reminder]:
    now, contents = workspace.now(), gather(workspace)
    return sorted([*contents.due, *contents.later], key=lambda one: max(one.due, now))


def future_time(workspace: Workspace, when: str) -> datetime:
    due = parse_when(when, workspace.now(), workspace.zone)
    if due is None:
        shown = shorten(redact(when), 80)
        raise BadUsage(
            f'{shown!r} is not a time that can be read one way; try "in 2h", "tomorrow 9:00", '
            '"friday 3pm" or "2031-04-08 09:00"'
        )
    if due < workspace.now().replace(microsecond=0):
        raise BadUsage(f"{local_time(due, workspace.zone)} has passed; name a later time")
    return due.replace(microsecond=0)


def _line(workspace: Workspace, reminder: Reminder) -> str:
    when = local_time(reminder.due, workspace.zone)
    if reminder.due <= workspace.now():
        when = "due" if reminder.kind == REMINDER else reminder.kind
    return f"{reminder.id}  {when:<16}  {_text(reminder)}"


def _text(reminder: Reminder) -> str:
    return as_outside(reminder.text) if reminder.origin == "external" else reminder.text


def _data(reminder: Reminder) -> Record:
    return {
        "id": reminder.id,
        "kind": reminder.kind,
        "text": reminder.text,
        "trigger_at": stamp(reminder.due),
        "origin": reminder.origin,
    }
