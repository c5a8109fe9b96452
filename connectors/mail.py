"""Announces the new mail that matters."""

from datetime import datetime

from total_recall.ambient.sensors.connector import Poll, Source
from total_recall.ambient.sensors.mail.arrivals import MailCursor, new_mail
from total_recall.ambient.sensors.mail.scoring import Rated, rate
from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.display import shorten
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

_WORTH_KNOWING = 0.4


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    now, cursor = workspace.now(), MailCursor.from_state(state)
    mails = new_mail(workspace, source, cursor)
    if not mails:
        return Poll([], cursor.to_state(now))
    ratings = rate(workspace, mails, source.deadline)
    events = [_event(source, each, now) for each in ratings.rated if each.score > _WORTH_KNOWING]
    faults = [
        f"mail {mail.id} from {mail.address}: {mail.problem}" for mail in mails if mail.problem
    ]
    problems = [*cursor.problems, *faults, *ratings.problems]
    return Poll(events, cursor.to_state(now), problems, edits=ratings.edits)


def _event(source: Source, rated: Rated, now: datetime) -> Event:
    mail = rated.mail
    payload = {
        "subject": mail.subject,
        "from": mail.sender,
        "date": stamp(mail.date),
        "msg_id": mail.id,
        "account": source.name,
        "snippet": shorten(mail.text, limits.MAIL_SNIPPET_CHARACTERS),
        "vip": rated.vip,
    }
    return Event(
        id=f"{source.name}-{mail.identity}",
        source=source.kind,
        type="email_important",
        timestamp=now,
        importance=rated.score,
        actionable=True,
        payload=payload | ({"urgent": True} if rated.urgent else {}),
    )
