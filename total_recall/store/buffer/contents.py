"""Works out what belongs in the buffer now. The file is only one view of this."""

from datetime import datetime
from typing import NamedTuple

from total_recall.core.clock import stamp
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import read_or_skip
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.store.buffer.entry import ICONS, Entry
from total_recall.store.buffer.markdown import Found, ShellEntry, parse_buffer
from total_recall.store.buffer.selection import select
from total_recall.store.events.agenda import Agenda
from total_recall.store.events.history import History
from total_recall.store.reminders import (
    QUESTION,
    REMINDER,
    Reminder,
    read_reminders,
    reminder_id,
)

# The shell version cut long texts, so only their start can be compared.
_COMPARED = 200


class Contents(NamedTuple):
    entries: list[Entry]
    # The reminders and questions among the entries.
    due: list[Reminder]
    # Those that are still to come.
    later: list[Reminder]
    # The ids of those whose meeting or task is gone.
    moot: set[str]
    # Those that only a buffer of the shell version holds.
    unfiled: list[Reminder]
    # The entries of that buffer that are accounted for. All other lines are kept.
    replaced: set[ShellEntry]
    added_lines: list[str]

    def with_added_lines(self, now: datetime) -> list[Entry]:
        texts = (line for line in self.added_lines if not line.lstrip().startswith("_score:"))
        return [*self.entries, *(Entry.of_added_line(line, now) for line in texts)]

    def labelled(self, now: datetime) -> list[str]:
        entries = sorted(self.with_added_lines(now), key=lambda entry: -entry.score)
        return [entry.labelled() for entry in entries]


def current_entries(workspace: Workspace) -> list[str]:
    """What a session should see now, most important first, with outside text quoted."""
    return gather(workspace).labelled(workspace.now())


def gather(workspace: Workspace) -> Contents:
    now, history = workspace.now(), History(workspace)
    found = parse_buffer(read_or_skip(workspace.paths.buffer, workspace.warn))
    filed = {reminder.id: reminder for reminder in read_reminders(workspace)}
    replaced, adopted = _take_over(workspace, found, list(filed.values()))
    waiting = [reminder for reminder in (filed | adopted).values() if reminder.is_open(now)]
    moot = {one.id for one in waiting if history.has_withdrawn(one.insight, one.about)}
    waiting = [reminder for reminder in waiting if reminder.id not in moot]
    waiting.sort(key=lambda reminder: -reminder.importance)
    due = [reminder for reminder in waiting if reminder.due <= now]
    later = [reminder for reminder in waiting if reminder.due > now]
    entries = [
        *(Entry.of_insight(insight, now) for insight in select(history.live(), now)),
        *(Entry.of_reminder(reminder, now) for reminder in due),
        *(Entry.of_fault(fault, now) for fault in Agenda(workspace).faults()),
    ]
    unfiled = [reminder for id, reminder in adopted.items() if id not in filed]
    return Contents(entries, due, later, moot, unfiled, replaced, lines_to_keep(found, replaced))


def lines_to_keep(found: Found, replaced: set[ShellEntry]) -> list[str]:
    return [
        line
        for item in found.items
        if item not in replaced
        for line in ([item] if isinstance(item, str) else item.lines)
    ]


def _take_over(
    workspace: Workspace, found: Found, filed: list[Reminder]
) -> tuple[set[ShellEntry], dict[str, Reminder]]:
    """Tell the shell version's selected insights from the questions and reminders after them."""
    entries = [item for item in found.items if isinstance(item, ShellEntry)]
    if not entries:
        return set(), {}
    written = min(found.updated or workspace.now(), workspace.now())
    insights = History(workspace, written.astimezone(workspace.zone).date()).insights.values()
    selectable = {insight.content[:_COMPARED] for insight in insights}
    replaced, adopted = set(), {}
    for entry in entries:
        is_reminder = entry.remark == "reminder due"
        if not is_reminder and one_line(entry.text)[:_COMPARED] in selectable:
            replaced.add(entry)
        elif entry.icon == ICONS["reasoning"]:
            replaced.add(entry)
            reminder = _as_reminder(entry, REMINDER if is_reminder else QUESTION, written, filed)
            adopted[reminder.id] = reminder
    return replaced, adopted


def _as_reminder(
    entry: ShellEntry, kind: str, written: datetime, filed: list[Reminder]
) -> Reminder:
    text = one_line(entry.text)
    id = reminder_id(text, stamp(written))
    for known in filed:
        if known.text == text and known.status == "delivered" and not known.shown_until:
            return known._replace(status="pending")
    if same := next((known for known in filed if known.id == id), None):
        return same
    tags = tuple(filter(None, map(str.strip, entry.tags.split(","))))
    return Reminder(id, kind, text, written, number(entry.score, 0, 1, 0.5), tags)
