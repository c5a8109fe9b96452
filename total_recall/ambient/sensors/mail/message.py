"""A mail, reduced to what is needed to rate and to show it."""

import codecs
import re
from dataclasses import dataclass
from datetime import datetime
from email import message_from_bytes, policy
from email.message import EmailMessage, Message
from email.utils import parseaddr, parsedate_to_datetime
from typing import Literal

from total_recall.ambient.sensors.reading import clean, strip_html
from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest

NO_SUBJECT = "(no subject)"
# What `kind_of` looks at.
KIND_HEADERS = ("List-Id", "List-Unsubscribe", "Precedence", "Auto-Submitted", "X-Spam-Flag")

# `automated` is a machine writing to one person, as with a receipt or an alarm.
Kind = Literal["personal", "automated", "bulk"]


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
