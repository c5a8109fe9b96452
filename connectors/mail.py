"""Finds the mail that has come since the last sweep, and announces what matters."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from imapclient.exceptions import IMAPClientError

from total_recall.ambient.sensors.mail_judge import Rated, excerpt_of, rate
from total_recall.ambient.sensors.mail_text import Mail, Sent
from total_recall.ambient.sensors.mailbox import (
    Folder,
    Himalaya,
    account_of,
    gmail_pages,
    open_folder,
)
from total_recall.ambient.sensors.reading import clean
from total_recall.ambient.sensors.sources import Poll, Source, mailboxes
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.settings.ambient import Gmail, Mailbox
from total_recall.core.text.display import digest, shorten
from total_recall.core.text.encoding import read_leniently
from total_recall.core.text.values import number, strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event
from total_recall.store.events.steering import Steering

_FIRST_LOOK = timedelta(days=limits.FIRST_MAIL_DAYS)
# Old mail gets a new UID when it is moved into the folder.
_OLD = timedelta(days=30)
_REMEMBERED = 2000

_WORTH_KNOWING = 0.4
# How long a mail is watched for an answer, and waits where none could be seen.
_WATCHED, _UNWATCHED = timedelta(days=7), timedelta(days=1)


class MailCursor:
    """How far an account has been read."""

    def __init__(self, state: Record) -> None:
        self.polled = parse_time(state.get("polled"))
        self.validity = int(number(state.get("validity"), 0, 2**32, 0))
        self.last_uid = int(number(state.get("last_uid"), 0, 2**32, 0))
        # Identities, oldest first.
        self.seen = strings(state.get("seen"))
        # The ids of the shell version's events, which were the keys of its state.
        self.announced = set(state)
        # The validity and the last UID of the folder of sent mail.
        self.sent_place: list[int] = state.get("sent", [0, 0])
        # By the id of its event, each mail that wants something: its `uid`, `reference` and `date`.
        self.waiting: dict[str, Record] = dict(state.get("waiting", {}))
        # What this sweep has found: the user's own mail, and the UIDs answered or put away.
        self.sent: list[Sent] = []
        self.dealt_with: set[str] = set()
        self.problems: list[str] = []

    def to_state(self, now: datetime) -> Record:
        return {
            "polled": stamp(now),
            "validity": self.validity,
            "last_uid": self.last_uid,
            "sent": self.sent_place,
            "waiting": self.waiting,
            "seen": list(dict.fromkeys(self.seen))[-_REMEMBERED:],
        }


def new_mail(workspace: Workspace, source: Source, cursor: MailCursor) -> list[Mail]:
    """Oldest first. Moves `cursor` past it."""
    mailbox, route = account_of(workspace, source)
    since = (cursor.polled or workspace.now()) - _FIRST_LOOK
    if route == "imap":
        with open_folder(workspace, source, mailbox) as folder:
            if folder.validity != cursor.validity:
                cursor.waiting = {id: one | {"uid": ""} for id, one in cursor.waiting.items()}
            found = _from_folder(folder, mailbox, cursor, since)
            _follow_answers(folder, mailbox, cursor, found)
    elif route == "gog":
        search = _gmail_search(_query(mailbox), cursor.polled)
        found = _unseen(gmail_pages(workspace, source, search, mailbox.max_messages), cursor)
    else:
        query = ["not", "flag", "seen"] if _wants_unread(mailbox) else []
        himalaya = Himalaya(workspace, source)
        pages = himalaya.pages(query, mailbox.max_messages)
        recent = ([mail for mail in page if mail.date >= since] for page in pages)
        found = [_with_text(himalaya, source, mail) for mail in _unseen(recent, cursor)]
    seen = set(cursor.seen)
    cursor.seen += [mail.identity for mail in found]
    return [
        mail
        for mail in {mail.identity: mail for mail in found}.values()
        if mail.identity not in seen and f"{source.name}-{mail.id[:40]}" not in cursor.announced
    ]


def _query(mailbox: Mailbox) -> str:
    return mailbox.query or (mailbox.unread_query if isinstance(mailbox, Gmail) else "")


def _wants_unread(mailbox: Mailbox) -> bool:
    return bool({"unread", "is:unread"} & set(_query(mailbox).lower().split()))


def _from_folder(
    folder: Folder, mailbox: Mailbox, cursor: MailCursor, since: datetime
) -> list[Mail]:
    wanted = "UNSEEN" if _wants_unread(mailbox) else "ALL"
    if folder.validity == cursor.validity:
        # `n:*` also matches the newest mail when its UID is below n.
        later = folder.uids(wanted, "UID", f"{cursor.last_uid + 1}:*", *_after(since - _OLD))
        uids = [uid for uid in later if uid > cursor.last_uid][: limits.MAILS_PER_SWEEP]
        cursor.last_uid = max([cursor.last_uid, *uids])
        return folder.fetch(uids)
    newest = folder.uids("UID", "*")
    uids = folder.uids(wanted, *_after(since))
    is_first = not cursor.validity
    cursor.validity, cursor.last_uid = folder.validity, max([0, *newest, *uids])
    if is_first:
        return folder.fetch(uids[-mailbox.max_messages :])
    return _after_renumbering(folder.fetch(uids[-limits.LISTED_MAILS :]), cursor, since)


def _follow_answers(folder: Folder, mailbox: Mailbox, cursor: MailCursor, new: list[Mail]) -> None:
    uids = {*(mail.id for mail in new), *(one["uid"] for one in cursor.waiting.values())} - {""}
    try:
        if uids:
            left = folder.uids("UNANSWERED", "UNDELETED", "UID", f"{min(map(int, uids))}:*")
            cursor.dealt_with = uids - set(map(str, left))
        if sent := folder.open_sent(mailbox.sent_folder):
            last = cursor.sent_place[1] if cursor.sent_place[0] == sent.validity else 0
            later = [uid for uid in sent.uids("UID", f"{last + 1}:*") if uid > last]
            cursor.sent = sent.sent(later[-limits.SENT_MAILS :]) if later else []
            cursor.sent_place = [sent.validity, max([last, *later])]
    except (IMAPClientError, OSError) as error:  # the new mail matters more
        cursor.problems.append(f"your sent mail was not read ({clean(error)}); check sent_folder")


def _after(moment: datetime) -> list[object]:
    """By the server's clock or the sender's, since either may be wrong."""
    return ["OR", "SINCE", moment.date(), "SENTSINCE", moment.date()]


def _after_renumbering(mails: list[Mail], cursor: MailCursor, since: datetime) -> list[Mail]:
    """Leaves out what the first sweep passed over, and old mail that a migration made look new."""
    seen = set(cursor.seen)
    last_seen = max((at for at, mail in enumerate(mails) if mail.identity in seen), default=-1)
    return [
        mail
        for at, mail in enumerate(mails)
        if mail.date > (since if at > last_seen else cursor.polled or since)
    ]


def _gmail_search(query: str, polled: datetime | None) -> str:
    query = "in:inbox is:unread" if query == "unread" else query
    if not polled:
        return query or f"in:inbox newer_than:{_FIRST_LOOK.days}d"
    # A window such as newer_than:3h would lose the mail of a night spent asleep.
    rest = re.sub(r"\bnewer_than:\w+", "", query).strip() if query else "in:inbox"
    return f"{rest} after:{(polled - timedelta(hours=1)).timestamp():.0f}".strip()


def _unseen(pages: Iterator[list[Mail]], cursor: MailCursor) -> list[Mail]:
    """Turns pages until one has known mail. The first sweep takes one page."""
    seen = set(cursor.seen)
    found: list[Mail] = []
    for page in pages:
        unseen = [mail for mail in page if mail.identity not in seen]
        found += unseen
        if not cursor.polled or not page or len(unseen) < len(page):
            break
        if len(found) >= limits.LISTED_MAILS:
            cursor.problems.append(f"only the newest {len(found)} of the new mails were read")
            break
    return found[::-1]


def _with_text(himalaya: Himalaya, source: Source, mail: Mail) -> Mail:
    """Each text takes a call. When time runs short, the envelope has to do."""
    if source.deadline.left() < source.deadline.seconds / 2:
        return mail
    try:
        read = himalaya.read(mail.id)
    except Failure as error:
        return replace(mail, problem=f"its text cannot be read ({error})")
    return replace(mail, text=read.text, kind=read.kind, is_forged=read.is_forged)


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    now, cursor = workspace.now(), MailCursor(state)
    mails, path = new_mail(workspace, source, cursor), workspace.paths.correspondents
    known = set(read_leniently(path).split())
    own = {mailbox.account.lower() for mailbox in mailboxes(workspace.settings.connectors).values()}
    # Spam often claims to come from its own victim.
    met = {digest(to) for sent in cursor.sent for to in sent.addresses if to not in own} - known
    events, problems = [], [*cursor.problems]
    if mails:
        rated, failures = rate(workspace, mails, known | met, source.deadline)
        steering = Steering(workspace)
        for each in rated:
            event = _event(source, each, now)
            if each.score > _WORTH_KNOWING or steering.asks_for(event):
                events.append(event)
            if each.asks or each.reason:
                watched = {"uid": each.mail.id, "reference": each.mail.reference}
                cursor.waiting[event.id] = watched | {"date": stamp(now)}
        problems += [f"mail {x.id} from {x.address}: {x.problem}" for x in mails if x.problem]
        problems += failures
    events += _settle(workspace, source, cursor)
    added = "".join(f"{address}\n" for address in sorted(met))
    edits = [(path, lambda text: text + added)] if added else []
    return Poll(events, cursor.to_state(now), problems, edits=edits)


def _settle(workspace: Workspace, source: Source, cursor: MailCursor) -> list[Event]:
    """An event for each waiting mail that the user has answered or put away, or that is too old."""
    now, answered = workspace.now(), {sent.answers for sent in cursor.sent} - {""}
    since = stamp(now - (_WATCHED if cursor.validity else _UNWATCHED))
    settled = [
        id
        for id, one in cursor.waiting.items()
        if one["uid"] in cursor.dealt_with or one["reference"] in answered or one["date"] < since
    ]
    for id in settled:
        del cursor.waiting[id]
    return [
        Event(f"{id}-settled", source.kind, "email_settled", now, 0.1, payload={"key": id})
        for id in settled
    ]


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
    extras = {
        "asks": rated.asks,
        "forged": mail.is_forged,
        "urgent": bool(rated.reason),
        "reason": rated.reason,
        "excerpt": excerpt_of(mail),
    }
    return Event(
        id=f"{source.name}-{mail.identity}",
        source=source.kind,
        type="email_important",
        timestamp=now,
        importance=rated.score,
        actionable=True,
        payload=payload | {name: value for name, value in extras.items() if value},
    )
