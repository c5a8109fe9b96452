"""Searches and reads an account's mail: over verified TLS and read-only, or by gog or himalaya."""

import codecs
import contextlib
import itertools
import re
import ssl
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from email import message_from_bytes, message_from_string, policy
from email.message import EmailMessage, Message
from email.utils import parseaddr, parsedate_to_datetime
from typing import Literal

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from total_recall.ambient.sensors.reading import (
    call_seconds,
    clean,
    gog_page,
    gog_variables,
    objects,
    run_for_json,
    strip_html,
)
from total_recall.ambient.sensors.sources import Source, mailboxes
from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.outside.programs import ProgramFailed, find_program, run_program
from total_recall.core.settings.ambient import Mailbox
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

NO_SUBJECT = "(no subject)"
# What `kind_of` looks at.
KIND_HEADERS = ("List-Id", "List-Unsubscribe", "Precedence", "Auto-Submitted", "X-Spam-Flag")

# `automated` is a machine writing to one person, as with a receipt or an alarm.
Kind = Literal["personal", "automated", "bulk"]

# Text comes before attachments, so the start of a mail is enough.
_START_OF_MAIL = "BODY.PEEK[]<0.131072>"

_BULK_LABELS = {"CATEGORY_PROMOTIONS", "CATEGORY_SOCIAL", "CATEGORY_FORUMS", "SPAM"}

Route = Literal["imap", "gog", "himalaya"]

_PROGRAMS: dict[str, Route] = {"gmail": "gog", "ionos": "himalaya"}


@dataclass(frozen=True)
class Mail:
    # What its account calls it today.
    id: str
    # Stays the same when a server renumbers its mail.
    identity: str
    sender: str
    subject: str
    date: datetime
    text: str = ""
    kind: Kind = "personal"
    problem: str = ""

    @property
    def address(self) -> str:
        # The last brackets, because a display name may hold somebody else's address.
        bracketed = re.search(r"<([^<>]*)>[^<>]*$", self.sender)
        return (bracketed[1] if bracketed else parseaddr(self.sender)[1] or self.sender).lower()


def parse_mail(id: str, data: bytes, received: datetime) -> Mail:
    """`data` may be cut short. Whatever cannot be read is named in `problem`."""
    plain = message_from_bytes(data)  # this policy interprets nothing, and so never raises
    sender, subject = _header(plain, "From"), _header(plain, "Subject")
    try:
        text, problem = _body(message_from_bytes(data, policy=policy.default))
    except Exception as error:  # the parser raises all kinds on malformed headers
        text, problem = "", f"its text cannot be read ({clean(error, 80)})"
    if "\ufffd" in sender + subject:
        problem = problem or "its headers are in a wrong encoding"
    labels = (str(plain.get(name)) for name in ("Message-ID", "From", "Date"))
    return Mail(
        id=id,
        identity=digest(*labels, subject, text[: limits.MAIL_CHARACTERS]),
        sender=sender_line(sender),
        subject=clean(subject) or NO_SUBJECT,
        date=min(sent_at(plain.get("Date")) or received, received),
        text=own_words(text),
        kind=kind_of(plain),
        problem=problem,
    )


def sender_line(sender: object) -> str:
    """A long name is cut so that the address survives."""
    name, bracket, address = str(sender or "").rpartition("<")
    return f"{clean(name, 80)} {bracket}{clean(address, 100)}".strip()


def sent_at(written: object) -> datetime | None:
    try:
        return parse_time(parsedate_to_datetime(str(written)))
    except (ValueError, OverflowError):
        return parse_time(written)


def own_words(text: str) -> str:
    """Without the earlier mail that it quotes."""
    reply = re.split(r"(?m)^(?:-+ ?Original Message ?-+|_{20,})\s*$", text, maxsplit=1)[0]
    lines = [line for line in reply.splitlines() if not line.lstrip().startswith(">")]
    return clean("\n".join(lines).strip() or text, limits.MAIL_CHARACTERS)


def kind_of(headers: Message) -> Kind:
    list_id, unsubscribe, precedence, automatic, spam = (
        str(headers.get(name, "")).strip().lower() for name in KIND_HEADERS
    )
    if list_id or unsubscribe or precedence in ("bulk", "list", "junk") or spam == "yes":
        return "bulk"
    return "personal" if automatic in ("", "no") else "automated"


def _header(message: Message, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    # Read as free text, since the parser of addresses fails on many that people really get.
    return str(policy.default.header_factory("X-Text", " ".join(raw[:2000].split())))


def _body(message: EmailMessage) -> tuple[str, str]:
    """The text, and what was wrong with its encoding."""
    parts = (message.get_body((kind,)) for kind in ("plain", "html"))
    for part in (part for part in parts if part is not None):
        data = part.get_payload(decode=True)
        if isinstance(data, bytes) and data.strip():
            text, problem = _decode(data, part.get_content_charset() or "utf-8")
            return strip_html(text) if part.get_content_subtype() == "html" else text, problem
    return "", ""


def _decode(data: bytes, charset: str) -> tuple[str, str]:
    for tried in (charset, "utf-8"):
        try:
            b"\0\0\0\0".decode(tried)  # refuses codecs that are not for text, such as zlib
            # Not final: our own cut may have split the last character.
            text = codecs.getincrementaldecoder(tried)().decode(data, final=False)
        except (LookupError, ValueError):
            continue
        break
    else:
        tried, text = "windows-1252", data.decode("windows-1252", "replace")
    is_right = tried == charset
    return text, "" if is_right else f"its text is not in {clean(charset, 40)}; read as {tried}"


class Folder:
    def __init__(self, client: IMAPClient, name: str, now: datetime) -> None:
        self._client = client
        self._now = now
        # When this changes, the server has renumbered its mail.
        self.validity = int(client.select_folder(name, readonly=True)[b"UIDVALIDITY"])

    def uids(self, *criteria: object) -> list[int]:
        """Oldest first."""
        charset = None if str(criteria).isascii() else "UTF-8"
        return sorted(self._client.search(list(criteria), charset))

    def fetch(self, uids: Sequence[int]) -> list[Mail]:
        found = self._client.fetch(uids, [_START_OF_MAIL, "INTERNALDATE"])
        return [
            parse_mail(str(uid), data, parse_time(parts.get(b"INTERNALDATE")) or self._now)
            for uid, parts in sorted(found.items())
            if (data := parts.get(b"BODY[]<0>") or parts.get(b"BODY[]"))
        ]


@contextlib.contextmanager
def open_folder(workspace: Workspace, source: Source, mailbox: Mailbox) -> Iterator[Folder]:
    key = f"connectors.{source.name}"
    for name in ("host", "account", "password"):
        if not getattr(mailbox, name):
            raise BadSetting(f"set {key}.{name}")
    password, trust = mailbox.password.reveal(), _trust(workspace, mailbox, key)
    try:
        with IMAPClient(
            mailbox.host,
            mailbox.port,
            ssl=not mailbox.starttls,
            ssl_context=trust,
            timeout=call_seconds(source),
        ) as client:
            client.normalise_times = False
            if mailbox.starttls:
                client.starttls(trust)
            # LOGIN can carry only ASCII.
            is_ascii = (mailbox.account + password).isascii()
            (client.login if is_ascii else client.plain_login)(mailbox.account, password)
            yield Folder(client, mailbox.folder, workspace.now())
    except (IMAPClientError, OSError) as error:
        raise Failure(_explain(error, mailbox, key)) from None


def _trust(workspace: Workspace, mailbox: Mailbox, key: str) -> ssl.SSLContext:
    try:
        file = workspace.paths.resolve(mailbox.ca_file) if mailbox.ca_file else None
        return ssl.create_default_context(cafile=file)
    except OSError as error:
        raise BadSetting(f"{key}.ca_file is no PEM certificate ({explain(error)})") from None


def _explain(error: Exception, mailbox: Mailbox, key: str) -> str:
    if isinstance(error, LoginError):
        said = clean(str(error).removeprefix("b'").removesuffix("'"))
        kind = ", which must be an app password" if "gmail" in mailbox.host else ""
        return f"{mailbox.host} refused the login ({said}); check {key}.password{kind}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the certificate of {mailbox.host} is not trusted ({error.verify_message}); "
            f"check {key}.host, or name your own authority in {key}.ca_file"
        )
    if isinstance(error, OSError):
        return (
            f"cannot talk to {mailbox.host}:{mailbox.port} ({explain(error)}); "
            f"check host, port and starttls under {key}"
        )
    return f"{mailbox.host} answered: {clean(error)}; check the settings under {key}"


def gog_pages(workspace: Workspace, source: Source, query: str, size: int) -> Iterator[list[Mail]]:
    """What matches a Gmail search, newest first."""
    variables = gog_variables(workspace, workspace.settings.connectors.gmail)
    # In brackets, a search that begins with a minus is not taken for an option.
    search = f"({query})" if query.startswith("-") else query
    arguments = ["gmail", "messages", "search", search, "--max", str(size), "--include-body"]
    more: list[str] = []
    while True:
        items, more = gog_page(source, [*arguments, *more], variables, "messages")
        yield [_from_gog(item, workspace.now()) for item in items]
        if not more:
            return


def gog_text(workspace: Workspace, source: Source, id: str) -> str:
    variables = gog_variables(workspace, workspace.settings.connectors.gmail)
    return _plain(run_program(["gog", "gmail", "get", id], variables, seconds=call_seconds(source)))


def himalaya_pages(
    workspace: Workspace, source: Source, query: list[str], size: int
) -> Iterator[list[Mail]]:
    """Envelopes, newest first. They have no text yet."""
    for page in itertools.count(1):
        command = _himalaya(workspace, "envelope", "list", "--output", "json")
        command += ["--page-size", str(size), "--page", str(page), *query]
        try:
            answer = run_for_json(source, command, workspace.variables)
        except ProgramFailed as error:
            if page > 1 and "out of bound" in str(error):  # the page before was just full
                return
            raise
        items = objects(answer, "envelopes", "himalaya")
        yield [_from_himalaya(item, workspace.now()) for item in items]
        if len(items) < size:
            return


def himalaya_text(workspace: Workspace, source: Source, id: str) -> tuple[str, Kind]:
    # Without --preview, himalaya marks the mail as read.
    command = _himalaya(workspace, "message", "read", "--preview")
    command += [word for name in ("From", *KIND_HEADERS) for word in ("--header", name)]
    output = run_program([*command, id], workspace.variables, seconds=call_seconds(source))
    parsed = message_from_string(output)
    return _plain(str(parsed.get_payload())), kind_of(parsed)


def _himalaya(workspace: Workspace, *words: str) -> list[str]:
    ionos = workspace.settings.connectors.ionos
    return ["himalaya", *words, "--account", ionos.account, "--folder", ionos.folder]


def _plain(body: str) -> str:
    is_html = any(tag in body.lower() for tag in ("<html", "</div>", "</p>", "<br"))
    return own_words(strip_html(body) if is_html else body)


def _from_gog(item: Record, now: datetime) -> Mail:
    labels = set(strings(item.get("labels")))
    mail = Mail(
        id=clean(item.get("id")),
        identity=clean(item.get("id"))[:40],
        sender=sender_line(item.get("from")),
        subject=clean(item.get("subject")) or NO_SUBJECT,
        date=sent_at(item.get("internalDateIso")) or sent_at(item.get("date")) or now,
        text=_plain(str(item.get("body") or "")),
    )
    if labels & _BULK_LABELS:
        return replace(mail, kind="bulk")
    return replace(mail, kind="automated") if "CATEGORY_UPDATES" in labels else mail


def _from_himalaya(item: Record, now: datetime) -> Mail:
    sender = item.get("from")
    if isinstance(sender, dict):
        sender = f"{sender.get('name') or ''} <{sender.get('addr')}>"
    return Mail(
        id=clean(item.get("id")),
        identity=digest(str(sender), str(item.get("subject")), str(item.get("date"))),
        sender=sender_line(sender),
        subject=clean(item.get("subject")) or NO_SUBJECT,
        date=sent_at(item.get("date")) or now,
    )


def account_of(workspace: Workspace, source: Source) -> tuple[Mailbox, Route]:
    mailbox = mailboxes(workspace.settings.connectors)[source.name]
    if mailbox.password or source.name not in _PROGRAMS:
        return mailbox, "imap"
    program = _PROGRAMS[source.name]
    if not find_program(program, workspace.variables):
        raise BadSetting(
            f"set connectors.{source.name}.password to read it over IMAP, or install {program}"
        )
    return mailbox, program


def search_mail(workspace: Workspace, source: Source, words: str, limit: int = 5) -> list[Mail]:
    """The newest mail that holds all the words, newest first."""
    mailbox, route = account_of(workspace, source)
    if route == "gog":
        return next(gog_pages(workspace, source, words, limit))
    if route == "himalaya":
        terms = (f"(subject {word} or body {word})" for word in re.findall(r"\w[\w@.-]*", words))
        return next(himalaya_pages(workspace, source, " and ".join(terms).split(), limit))
    criteria = [part for word in re.findall(r"\w[\w@.-]*", words) for part in ("TEXT", word)]
    with open_folder(workspace, source, mailbox) as folder:
        return folder.fetch(folder.uids("ALL", *criteria)[-limit:])[::-1]


def read_mail(workspace: Workspace, source: Source, id: str) -> str:
    """The text of the mail that has this `Mail.id`, which events call `msg_id`."""
    mailbox, route = account_of(workspace, source)
    if not re.fullmatch(r"[1-9]\d{0,9}" if route == "imap" else r"\w[\w.:-]*", id, re.ASCII):
        raise Failure(f"{id!r} is not the id of a mail in {source.name}")
    if route == "gog":
        return gog_text(workspace, source, id)
    if route == "himalaya":
        return himalaya_text(workspace, source, id)[0]
    with open_folder(workspace, source, mailbox) as folder:
        found = folder.fetch([int(id)])
    if not found:
        raise Failure(f"{source.name} has no mail with the id {id}")
    return found[0].text
