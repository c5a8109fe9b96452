"""The day at a glance: meetings, what is due, who waits, what was held back, where work stopped."""

import sqlite3
from collections.abc import Iterator
from datetime import datetime, timedelta

from total_recall.ambient.alert_list import recent_alerts
from total_recall.ambient.outbox import enabled_channels
from total_recall.ambient.rules import commitments, meetings_among
from total_recall.context.recent import ending_of
from total_recall.core.clock import local_day, local_time, stamp
from total_recall.core.errors import BadSetting
from total_recall.core.text.display import counted, one_line, shorten
from total_recall.core.text.redact import storable
from total_recall.core.text.senders import address_in
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store.digests import Digest, digest_of, latest_sessions
from total_recall.store.events.actions import REMINDER
from total_recall.store.events.agenda import MAIL, MEETING, REQUEST, TASK, Agenda
from total_recall.store.events.buffer import gather
from total_recall.store.events.insights import History, insight_id
from total_recall.store.events.steering import MUTED, Steering
from total_recall.store.notes.notebook import working_notes
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition

_LINES, _LINE_CHARACTERS = 8, 260
_PROJECTS = 5
_ACTIVE = timedelta(days=7)
_OLD_CHORE = timedelta(days=7)


def brief(workspace: Workspace, *, send: bool = False) -> Report:
    agenda = Agenda(workspace)
    found = {
        "Meetings": _meetings(workspace, agenda),
        "Due": _due(workspace, agenda),
        "Waiting for you": _waiting(workspace, agenda),
        "Held back": _held_back(workspace),
        "Not being read": (fault.title for fault in agenda.faults()),
        "Where work stopped": _work(workspace),
    }
    sections = {
        title: [
            shorten(one_line(storable(line)), _LINE_CHARACTERS) for line in dict.fromkeys(lines)
        ]
        for title, lines in found.items()
    }
    blocks = [_block(title, lines) for title, lines in sections.items() if lines]
    text = "\n\n".join(
        [f"{workspace.today():%A %-d %B}", *(blocks or ["Nothing is planned or waiting."])]
    )
    data = {title.lower().replace(" ", "_"): lines for title, lines in sections.items()}
    if not send:
        return Report(text, data)
    if not enabled_channels(workspace):
        raise BadSetting("no channel is enabled under `notifications`, so the brief cannot be sent")
    from total_recall.ambient.sending import send_now

    return Report(
        text, data, send_now(workspace, text, insight_id("brief", stamp(workspace.now())))
    )


def _block(title: str, lines: list[str]) -> str:
    shown = lines if title == "Meetings" else lines[:_LINES]
    more = [f"and {len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
    return "\n".join([title, *(f"• {line}" for line in (*shown, *more))])


def _meetings(workspace: Workspace, agenda: Agenda) -> Iterator[str]:
    zone, now, busy_until = workspace.zone, workspace.now(), workspace.now()
    for meeting in meetings_among(agenda.of_kind(MEETING), zone):
        thing, start, end = meeting.thing, meeting.start, meeting.end
        if end <= now or start.astimezone(zone).date() > workspace.today():
            continue
        hours = f"{start.astimezone(zone):%H:%M}–{end.astimezone(zone):%H:%M}"
        remark = " (cancelled)" * thing.has_ended
        if meeting.takes_time and not thing.has_ended:
            remark = " (overlaps)" * (now < busy_until > start)
            busy_until = max(busy_until, end)
        named = ", ".join(filter(None, [meeting.title, thing.place]))
        yield f"{'All day' if thing.all_day else hours} {named}{remark}"


def _due(workspace: Workspace, agenda: Agenda) -> Iterator[str]:
    zone, now, today, old = workspace.zone, workspace.now(), workspace.today(), 0
    buffer = gather(workspace)
    for one in sorted([*buffer.due, *buffer.later], key=lambda one: one.due):
        if one.kind == REMINDER and one.due.astimezone(zone).date() <= today:
            yield f"{one.text} (reminder, {local_time(one.due, zone)})"
    for task in sorted(agenda.of_kind(TASK), key=lambda x: (x.type == "task_overdue", -x.priority)):
        if task.end and task.start and task.end <= now:
            if now - task.end > _OLD_CHORE and task.priority == 1:
                old += 1
            else:
                yield f"{task.title} (overdue since {local_day(task.start, zone)})"
        else:
            hour = (
                f" (by {task.end.astimezone(zone):%H:%M})" if task.end and not task.all_day else ""
            )
            yield f"{task.title}{hour}"
    notes = working_notes(workspace.paths, workspace.warn)
    yield from (one.content for one in commitments(notes, now, zone))
    if old:
        yield f"{counted(old, 'task')} overdue for more than a week"


def _waiting(workspace: Workspace, agenda: Agenda) -> Iterator[str]:
    steering, insights = Steering(workspace), History(workspace).insights.values()
    marked = {source for one in insights if steering.is_set_aside(one.id) for source in one.sources}
    things = [*(x for x in agenda.of_kind(MAIL) if x.asks or x.urgent), *agenda.of_kind(REQUEST)]
    for thing in sorted(things, key=lambda thing: (-thing.importance, thing.at)):
        sender = "".join(thing.people[:1]) if thing.kind == MAIL else ""
        signal = thing.signal._replace(sender=address_in(sender))
        if thing.event_id not in marked and steering.verdict(signal).alert not in (MUTED, "never"):
            what = f"{sender}: {thing.title}" if sender else f"{thing.title} {thing.place}"
            yield f"{what} ({local_day(thing.at, workspace.zone)})"


def _held_back(workspace: Workspace) -> Iterator[str]:
    since = workspace.now() - timedelta(days=1)
    for row in recent_alerts(workspace):
        if row.was_held and row.insight.timestamp > since:
            yield row.insight.content


def _work(workspace: Workspace) -> Iterator[str]:
    since = (workspace.now() - _ACTIVE).timestamp()

    def latest(db: sqlite3.Connection) -> list[Digest]:
        found: dict[str, Digest] = {}
        for key, _ in latest_sessions(db, Condition("time > ? AND project != ?", [since, GLOBAL])):
            if key.project not in found and (one := digest_of(db, key)) and one.has_answer:
                found[key.project] = one
            if len(found) == _PROJECTS:
                break
        return list(found.values())

    for one in index.read(workspace, latest):
        ended = local_day(datetime.fromtimestamp(one.ended, workspace.zone), workspace.zone)
        name = one.key.project.rstrip("/").rpartition("/")[2] + (one.branch and f" on {one.branch}")
        still_open = f" Open: {shorten(one.open_items[0], 80)}" if one.open_items else ""
        yield f"{name}, {ended}: {ending_of(one, workspace)}{still_open}"
