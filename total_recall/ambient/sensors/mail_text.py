"""One mail as we read it: who sent it, what it says, and what its headers tell of it."""

import re
from dataclasses import dataclass
from datetime import datetime
from email import message_from_bytes, policy
from email.message import EmailMessage, Message
from email.utils import getaddresses, parsedate_to_datetime
from typing import Literal, NamedTuple

import webencodings

from total_recall.ambient.sensors.reading import clean, strip_html
from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest
from total_recall.core.text.senders import address_in, is_from, written_address

NO_SUBJECT = "(no subject)"
_KIND_HEADERS = ("List-Id", "List-Unsubscribe", "Precedence", "Auto-Submitted", "X-Spam-Flag")
# What `parse_mail` and `parse_sent` need, where a whole mail is not to be had.
READ_HEADERS = ("From", "Authentication-Results", *_KIND_HEADERS)
SENT_HEADERS = ("To", "Cc", "In-Reply-To", *_KIND_HEADERS)

# `automated` is a machine writing to one person, as with a receipt or an alarm.
Kind = Literal["personal", "automated", "bulk", "spam"]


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
    # A digest of its Message-ID, by which a reply is known.
    reference: str = ""
    # The user's server found that it does not come from the address that it names.
    is_forged: bool = False

    @property
    def address(self) -> str:
        return address_in(self.sender)


class Sent(NamedTuple):
    """A mail that the user wrote."""

    addresses: list[str]
    answers: str


def parse_sent(headers: bytes) -> Sent:
    """An automatic reply goes to anybody, so it makes no correspondent."""
    message = message_from_bytes(headers)
    if kind_of(message) != "personal":
        return Sent([], "")
    pairs = (pair for name in ("To", "Cc") for pair in getaddresses([str(message.get(name, ""))]))
    addresses = [address.lower() for _, address in pairs if "@" in address]
    return Sent(addresses, _reference(message.get("In-Reply-To")))


def _reference(header: object) -> str:
    found = re.search(r"<[^<>]+>", str(header))
    return digest(found[0]) if found else ""


def _is_forged(headers: Message, address: str) -> bool:
    """Forwarding breaks SPF, so that counts only where the sender's own signature does not hold.

    The sender can write such headers too. Only the first is surely the server's.
    """
    found = headers.get_all("Authentication-Results") or [""]
    results = [re.sub(r"\([^()]*\)", "", str(header).lower()) for header in found]
    if re.search(r"\b(?:dmarc|compauth)=fail", " ".join(results)):
        return True
    signers = re.findall(r"\bdkim=pass[^;]*?\bheader\.[di]=(?:[^\s;@]*@)?([\w.-]+)", results[0])
    is_signed = any(is_from(address, domain) for domain in signers)
    return bool(re.search(r"\bspf=(?:soft)?fail", " ".join(results))) and not is_signed


def parse_mail(id: str, data: bytes, received: datetime) -> Mail:
    """`data` may be cut short. Whatever cannot be read is named in `problem`."""
    plain = message_from_bytes(data)  # this policy interprets nothing, and so never raises
    sender, subject = _header(plain, "From"), _header(plain, "Subject")
    try:
        text, problem = _body(message_from_bytes(data, policy=policy.default)), ""
    except Exception as error:  # the parser raises all kinds on malformed headers
        text, problem = "", f"its text cannot be read ({clean(error, 80)})"
    if "\ufffd" in sender + subject + text[:-1]:  # our own cut may split the last character
        problem = "it is not in the encoding that it names, so some characters are lost"
    # Before it is decoded, which could bring out brackets that the server never saw.
    address = written_address(", ".join(map(str, plain.get_all("From", ()))))
    labels = (str(plain.get(name)) for name in ("Message-ID", "From", "Date"))
    return Mail(
        id=id,
        identity=digest(*labels, subject, text[: limits.MAIL_CHARACTERS]),
        sender=sender_line(sender, address),
        subject=clean(subject) or NO_SUBJECT,
        date=min(sent_at(plain.get("Date")) or received, received),
        text=own_words(text),
        kind=kind_of(plain),
        problem=problem,
        reference=_reference(plain.get("Message-ID")),
        is_forged=_is_forged(plain, address.lower()),
    )


def sender_line(sender: object, address: str | None = None) -> str:
    """A line in which `address_in` finds the true address, however long or odd the name is."""
    written = str(sender or "")
    # In its own case, by which a secret in it is known.
    address = clean(written_address(written) if address is None else address, 100)
    if address_in(line := clean(written, 180)) == address.lower():
        return line
    name = clean(re.sub(r'<[^<>]*>|[<>()"\\@]', " ", written[:2000]), 80)
    return f"{name} <{address}>".strip()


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
        str(headers.get(name, "")).strip().lower() for name in _KIND_HEADERS
    )
    if spam == "yes":
        return "spam"
    if list_id or unsubscribe or precedence in ("bulk", "list", "junk"):
        return "bulk"
    return "personal" if automatic in ("", "no") else "automated"


def _header(message: Message, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    raw = re.sub(r"(?<==\?)[^?\s]+(?=\?[BbQq]\?)", lambda label: _codec(label[0]), raw[:2000])
    # Read as free text, since the parser of addresses fails on many that people really get.
    return str(policy.default.header_factory("X-Text", " ".join(raw.split())))


def _body(message: EmailMessage) -> str:
    parts = (message.get_body((kind,)) for kind in ("plain", "html"))
    for part in (part for part in parts if part is not None):
        data = part.get_payload(decode=True)
        if isinstance(data, bytes) and data.strip():
            text = data.decode(_codec(part.get_content_charset("")), "replace")
            return strip_html(text) if part.get_content_subtype() == "html" else text
    return ""


def _codec(label: str) -> str:
    """Mail programs mean by a label what browsers do: `gb2312` is GBK, `latin1` Windows-1252."""
    return str((webencodings.lookup(label) or webencodings.UTF8).codec_info.name)
