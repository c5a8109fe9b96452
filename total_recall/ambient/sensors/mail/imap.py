"""A folder on an IMAP server, opened read-only over verified TLS."""

import contextlib
import ssl
from collections.abc import Iterator, Sequence
from datetime import datetime

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.mail.message import Mail, parse_mail
from total_recall.ambient.sensors.reading import call_seconds, clean
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.settings.ambient import Mailbox
from total_recall.core.workspace.home import Workspace

# Text comes before attachments, so the start of a mail is enough.
_START_OF_MAIL = "BODY.PEEK[]<0.131072>"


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
