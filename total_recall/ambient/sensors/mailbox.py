"""Searches and reads an account's mail: over verified TLS and read-only, or by gog or himalaya."""

import contextlib
import re
import ssl
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import certifi
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError
from imapclient.imapclient import SENT

from total_recall.ambient.sensors.mail_programs import Himalaya, gog_pages, gog_text
from total_recall.ambient.sensors.mail_text import SENT_HEADERS, Mail, Sent, parse_mail, parse_sent
from total_recall.ambient.sensors.reading import (
    call_seconds,
    clean,
)
from total_recall.ambient.sensors.sources import Source, mailboxes
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.outside.programs import find_program
from total_recall.core.settings.ambient import Mailbox
from total_recall.core.version import __version__
from total_recall.core.workspace.home import Workspace

# Text comes before attachments, so the start of a mail is enough.
_START_OF_MAIL = "BODY.PEEK[]<0.131072>"

Route = Literal["imap", "gog", "himalaya"]

_PROGRAMS: dict[str, Route] = {"gmail": "gog", "ionos": "himalaya"}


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
        return next(gog_pages(workspace, source, words, limit))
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
        return gog_text(workspace, source, id)
    if route == "himalaya":
        return Himalaya(workspace, source).read(id).text
    with open_folder(workspace, source, mailbox) as folder:
        found = folder.fetch([int(id)])
    if not found:
        raise Failure(f"{source.name} has no mail with the id {id}")
    return found[0].text
