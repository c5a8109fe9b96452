"""Searches and reads an account's mail: over verified TLS and read-only, or by gog or himalaya."""

import contextlib
import itertools
import re
import ssl
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Literal

import certifi
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError
from imapclient.imapclient import SENT

from total_recall.ambient.sensors.mail_text import (
    NO_SUBJECT,
    READ_HEADERS,
    SENT_HEADERS,
    Mail,
    Sent,
    own_words,
    parse_mail,
    parse_sent,
    sender_line,
    sent_at,
)
from total_recall.ambient.sensors.reading import (
    call_seconds,
    clean,
    gog_pages,
    gog_variables,
    objects,
    run_for_json,
    strip_html,
)
from total_recall.ambient.sensors.sources import Source, mailboxes
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.outside.programs import ProgramFailed, find_program, run_program
from total_recall.core.settings.ambient import Mailbox
from total_recall.core.text.display import digest
from total_recall.core.text.values import strings
from total_recall.core.version import __version__
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record

# Text comes before attachments, so the start of a mail is enough.
_START_OF_MAIL = "BODY.PEEK[]<0.131072>"

Route = Literal["imap", "gog", "himalaya"]

_PROGRAMS: dict[str, Route] = {"gmail": "gog", "ionos": "himalaya"}
_BULK_LABELS = {"CATEGORY_PROMOTIONS", "CATEGORY_SOCIAL", "CATEGORY_FORUMS"}
_OLD_LISTING = ("list", "--output", "json")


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

    def sent(self, uids: Sequence[int]) -> list[Sent]:
        found = self._client.fetch(uids, [f"BODY.PEEK[HEADER.FIELDS ({' '.join(SENT_HEADERS)})]"])
        parts = (pair for parts in found.values() for pair in parts.items())
        return [parse_sent(data or b"") for name, data in parts if name.startswith(b"BODY")]

    def open_sent(self, name: str) -> "Folder | None":
        """The folder of what the user wrote, if there is one. This one is then closed."""
        name = name or self._client.find_special_folder(SENT)
        return Folder(self._client, name, self._now) if name else None


@contextlib.contextmanager
def open_folder(workspace: Workspace, source: Source, mailbox: Mailbox) -> Iterator[Folder]:
    key = f"connectors.{source.name}"
    for name in ("host", "account", "token" if mailbox.token else "password"):
        if not getattr(mailbox, name):
            raise BadSetting(f"set {key}.{name}")
    secret, trust = (mailbox.token or mailbox.password).reveal(), _trust(workspace, mailbox, key)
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
            if mailbox.token:
                client.oauth2_login(mailbox.account, secret)
            elif (mailbox.account + secret).isascii():
                client.login(mailbox.account, secret)
            else:  # LOGIN can carry only ASCII
                client.plain_login(mailbox.account, secret)
            if client.has_capability("ID"):  # NetEase opens no folder for a client without a name
                with contextlib.suppress(IMAPClientError):
                    client.id_({"name": "total-recall", "version": __version__})
            yield Folder(client, mailbox.folder, workspace.now())
    except (IMAPClientError, OSError) as error:
        raise Failure(_explain(error, mailbox, key)) from None


def _trust(workspace: Workspace, mailbox: Mailbox, key: str) -> ssl.SSLContext:
    if not mailbox.ca_file:
        trust = ssl.create_default_context()
        trust.load_verify_locations(certifi.where())  # python.org's Python for macOS has none
        return trust
    try:
        return ssl.create_default_context(cafile=workspace.paths.resolve(mailbox.ca_file))
    except OSError as error:
        raise BadSetting(f"{key}.ca_file is no PEM certificate ({explain(error)})") from None


def _explain(error: Exception, mailbox: Mailbox, key: str) -> str:
    host = mailbox.host.lower()
    if isinstance(error, LoginError):
        said = clean(str(error).removeprefix("b'").removesuffix("'"))
        advice = f"check {key}.password" + ", which must be an app password" * ("gmail" in host)
        if mailbox.token:
            advice = f"{key}.token may have expired; token_command should print a fresh one"
        elif host.endswith(("office365.com", "outlook.com")):
            advice = f"Microsoft takes no password, so set {key}.token_command"
        return f"{host} refused the login ({said}); {advice}"
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"the certificate of {host} is not trusted ({error.verify_message}); "
            f"check {key}.host, or name your own authority in {key}.ca_file"
        )
    if isinstance(error, OSError):
        return (
            f"cannot talk to {host}:{mailbox.port} ({explain(error)}); "
            f"check host, port and starttls under {key}"
        )
    return f"{host} answered: {clean(error)}; check the settings under {key}"


def gmail_pages(
    workspace: Workspace, source: Source, query: str, size: int
) -> Iterator[list[Mail]]:
    """What matches a Gmail search, newest first."""
    variables = gog_variables(workspace, workspace.settings.connectors.gmail)
    # In brackets, a search that begins with a minus is not taken for an option.
    search = f"({query})" if query.startswith("-") else query
    arguments = ["gmail", "messages", "search", search, "--max", str(size), "--include-body"]
    for items, _ in gog_pages(source, arguments, variables, "messages"):
        yield [_from_gog(item, workspace.now()) for item in items]


class Himalaya:
    """Version 2 renamed most of what we use."""

    def __init__(self, workspace: Workspace, source: Source) -> None:
        self._workspace, self._source = workspace, source
        version = re.search(r"\bv?(\d+)\.\d+", self._run(["himalaya", "--version"]))
        self._is_old = not version or int(version[1]) < 2

    def pages(self, query: list[str], size: int) -> Iterator[list[Mail]]:
        """Envelopes, newest first. They have no text yet."""
        listing = ("search" if query else "list", "--json")
        command = self._command("envelope", *(_OLD_LISTING if self._is_old else listing))
        for page in itertools.count(1):
            paged = [*command, "--page-size", str(size), "--page", str(page), *query]
            try:
                answer = run_for_json(self._source, paged, self._workspace.variables)
            except ProgramFailed as error:
                if page > 1 and "out of bound" in str(error):  # the page before was just full
                    return
                raise
            items = objects(answer, "envelopes", "himalaya")
            yield [_from_himalaya(item, self._workspace.now()) for item in items]
            if len(items) < size:
                return

    def read(self, id: str) -> Mail:
        # Without --preview, the old one marks the mail as read.
        old = ["--preview", *(word for name in READ_HEADERS for word in ("--header", name))]
        command = self._command("message", "read", *(old if self._is_old else ["--raw"]))
        mail = parse_mail(id, self._run([*command, id]).encode(), self._workspace.now())
        return replace(mail, text=_plain(mail.text))

    def _command(self, *words: str) -> list[str]:
        ionos = self._workspace.settings.connectors.ionos
        folder = "--folder" if self._is_old else "--mailbox"
        return ["himalaya", *words, "--account", ionos.account, folder, ionos.folder]

    def _run(self, command: list[str]) -> str:
        return run_program(command, self._workspace.variables, seconds=call_seconds(self._source))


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
    if "SPAM" in labels:
        return replace(mail, kind="spam")
    if labels & _BULK_LABELS:
        return replace(mail, kind="bulk")
    return replace(mail, kind="automated") if "CATEGORY_UPDATES" in labels else mail


def _from_himalaya(item: Record, now: datetime) -> Mail:
    sender = item.get("from")
    sender = next(iter(sender), "") if isinstance(sender, list) else sender
    if isinstance(sender, dict):
        sender = f"{sender.get('name') or ''} <{sender.get('email') or sender.get('addr')}>"
    return Mail(
        id=clean(item.get("id")),
        identity=digest(str(sender), str(item.get("subject")), str(item.get("date"))),
        sender=sender_line(sender),
        subject=clean(item.get("subject")) or NO_SUBJECT,
        date=sent_at(item.get("date")) or now,
    )


def account_of(workspace: Workspace, source: Source) -> tuple[Mailbox, Route]:
    mailbox = mailboxes(workspace.settings.connectors)[source.name]
    if mailbox.password or mailbox.token or source.name not in _PROGRAMS:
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
        return next(gmail_pages(workspace, source, words, limit))
    if route == "himalaya":
        terms = (f"(subject {word} or body {word})" for word in re.findall(r"\w[\w@.-]*", words))
        return next(Himalaya(workspace, source).pages(" and ".join(terms).split(), limit))
    criteria = [part for word in re.findall(r"\w[\w@.-]*", words) for part in ("TEXT", word)]
    with open_folder(workspace, source, mailbox) as folder:
        return folder.fetch(folder.uids("ALL", *criteria)[-limit:])[::-1]


def read_mail(workspace: Workspace, source: Source, id: str) -> str:
    """The text of the mail that has this `Mail.id`, which events call `msg_id`."""
    mailbox, route = account_of(workspace, source)
    if not re.fullmatch(r"[1-9]\d{0,9}" if route == "imap" else r"\w[\w.:-]*", id, re.ASCII):
        raise Failure(f"{id!r} is not the id of a mail in {source.name}")
    if route == "gog":
        variables = gog_variables(workspace, workspace.settings.connectors.gmail)
        command = ["gog", "gmail", "get", id]
        return _plain(run_program(command, variables, seconds=call_seconds(source)))
    if route == "himalaya":
        return Himalaya(workspace, source).read(id).text
    with open_folder(workspace, source, mailbox) as folder:
        found = folder.fetch([int(id)])
    if not found:
        raise Failure(f"{source.name} has no mail with the id {id}")
    return found[0].text
