"""Rates a mail from its headers and words. Only a sender whom the user named can be urgent."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from total_recall.ambient.sensors.mail.message import Mail

_STALE = timedelta(hours=24)
_OPENING_CHARACTERS = 600

_BULK_SENDER = r"newsletter|marketing|promo|mailing|^(?:news|offers?|deals|digest)\b"
_MACHINE_SENDER = r"no[._-]?reply|do[._-]?not[._-]?reply|notification|mailer-daemon"
_CONSEQUENCE = (
    r"\b(?:overdue|past due|payment (?:is |has )?(?:due|failed|declined)|final (?:notice|reminder)"
    r"|invoice|cancell?ed|delayed|rescheduled|suspended|expir(?:es|ing|ed)|deadline|appointment"
    r"|security alert|suspicious|fraud|action required|undeliver\w+|test results"
    r"|mahnung|rechnung|storniert|frist|termin|facture|impayée?|annulée?|factura|cancelad[oa])\b"
)
_PRESSING = (
    r"urgent(?:ly|e|emente)?|emergency(?! (?:contact|exit|drill|fund))|asap|as soon as possible"
    r"|immediately|(?:right|straight) away|time[- ](?:critical|sensitive)"
    r"|(?:call|phone|ring|come|collect|pick)\b[^.?!]{0,30}\bnow"
    r"|(?:within|in) the next (?:\w+ )?(?:hours?|minutes)|within (?:the|an|one) hour"
    r"|(?:by|before|until) (?:\d{1,2}(?:[:.]\d\d)? ?(?:[ap]m)?|noon) (?:today|tonight)"
    r"|(?:today|tonight),? (?:by|before) (?:\d|noon)\w*"
    r"|(?:due|deadline is|expires) (?:today|tonight)"
    r"|dringend|sofort|notfall|urgence|immédiatement|emergencia|inmediatamente|spoed|срочно"
)
_DENIAL = r"(?:\b(?:not?|non|nothing|never|nicht|kein\w*|pas|rien|nada|geen|не)|n['’]t)"


def is_vip(mail: Mail, senders: Iterable[str]) -> bool:
    """Anyone can choose their display name, so an address is looked for only in the address."""
    parts = filter(None, (sender.strip().casefold() for sender in senders))
    return any(part in (mail.address if "@" in part else mail.sender.casefold()) for part in parts)


def is_time_critical(mail: Mail, now: datetime) -> bool:
    if now - mail.date > _STALE:
        return False
    # A newsletter's text is full of hurry, and a long mail ends in small print.
    opening = "" if _is_bulk(mail) else mail.text[:_OPENING_CHARACTERS]
    text = f"{mail.subject}. {opening}".lower()
    text = re.sub(r"if you (?:are not the intended|(?:have )?received this)\b.*", "", text)
    text = re.sub(rf"{_DENIAL}[ -](?:\w+ ){{0,3}}?(?:{_PRESSING})\b", "", text)
    return bool(re.search(rf"\b(?:{_PRESSING})\b|紧急|至急", text))


def score_by_rules(mail: Mail) -> float:
    if _is_bulk(mail):
        return 0.2
    if re.search(_CONSEQUENCE, mail.subject.lower()):
        return 0.6
    is_machine = mail.kind == "automated" or re.search(_MACHINE_SENDER, mail.address)
    return 0.3 if is_machine else 0.5


def _is_bulk(mail: Mail) -> bool:
    return mail.kind == "bulk" or bool(re.search(_BULK_SENDER, mail.address.partition("@")[0]))
