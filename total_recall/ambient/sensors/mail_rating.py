"""Rates mail by its sender's earlier ratings, else by a model, else by its headers and words.

Only a sender whom the user named can be urgent.
"""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from total_recall.ambient.sensors.mailbox import Mail
from total_recall.core import limits
from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import Failure
from total_recall.core.outside.http import Deadline, Job
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Edit
from total_recall.core.workspace.records import Record, parse_record, read_json
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import UnusableReply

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

_LOW, _HIGH = 0.3, 0.7
# After this long the model is asked again, so no verdict stands for good.
_TRUSTED = timedelta(days=7)
_KEPT = timedelta(days=365)
# Older ratings count for at most this many, so that a mean can still move.
_MOST_WEIGHT = 5

_VIP_FLOOR, _URGENT_FLOOR = 0.8, 0.9
# The rest of the time is for falling back on the rules.
_SHARE_OF_TIME = 0.8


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


class SenderCache:
    def __init__(self, workspace: Workspace) -> None:
        settings = workspace.settings.connectors.scoring
        self.path: Path = (
            workspace.paths.resolve(settings.sender_cache_file)
            if settings.sender_cache_file
            else workspace.paths.sensor_state / "sender-cache.json"
        )
        self._threshold = settings.cache_threshold
        self._now = workspace.now()
        self._entries = read_json(self.path)

    def verdict(self, address: str) -> float | None:
        """The sender's mean, if it is well founded and clearly high or low."""
        own = address in self._entries
        # The shell version kept whole domains. A low one would mute everybody who shares it.
        mean, count, updated = _read(self._entries.get(address if own else address.split("@")[-1]))
        if count < self._threshold or not updated or self._now - updated > _TRUSTED:
            return None
        return mean if mean >= _HIGH or (own and mean <= _LOW) else None

    def learning(self, ratings: Sequence[tuple[str, float]]) -> Edit:
        """An edit, because all accounts share the file."""

        def learn(text: str) -> str:
            entries = parse_record(text) or {}
            for address, score in ratings:
                entries[address] = self._with_rating(entries.get(address), score)
            kept = {
                sender: entry
                for sender, entry in entries.items()
                if self._now - (_read(entry)[2] or self._now) < _KEPT
            }
            return json.dumps(kept, ensure_ascii=False) + "\n"

        return learn

    def _with_rating(self, entry: object, score: float) -> Record:
        mean, count, _ = _read(entry)
        weight = min(count, _MOST_WEIGHT)
        mean = round((mean * weight + score) / (weight + 1), 3)
        return {"avg_score": mean, "count": count + 1, "last_updated": stamp(self._now)}


def _read(entry: object) -> tuple[float, int, datetime | None]:
    fields = entry if isinstance(entry, dict) else {}
    count = int(number(fields.get("count"), 0, 1e9, 0))
    return number(fields.get("avg_score"), 0, 1, 0.5), count, parse_time(fields.get("last_updated"))


class Rated(NamedTuple):
    mail: Mail
    score: float
    vip: bool
    urgent: bool


class Ratings(NamedTuple):
    rated: list[Rated]
    problems: list[str]
    edits: list[tuple[Path, Edit]]


def rate(workspace: Workspace, mails: Sequence[Mail], deadline: Deadline) -> Ratings:
    senders = workspace.settings.connectors.high_importance_senders
    model = Model(workspace, "scoring")
    if mails and not model:
        warn_if_withheld(workspace, "scoring", "mail was rated by rules")
    cache = SenderCache(workspace)
    cached: dict[Mail, float] = {}
    asked: dict[Mail, float] = {}
    problems: list[str] = []
    if model:
        for mail in mails:
            if not is_vip(mail, senders) and (verdict := cache.verdict(mail.address)) is not None:
                cached[mail] = verdict
        undecided = [mail for mail in mails if mail not in cached]
        asked, problems = _ask_in_time(workspace, model, undecided, deadline)
    scores = cached | asked
    rated = []
    for mail in mails:
        vip = is_vip(mail, senders)
        urgent = vip and is_time_critical(mail, workspace.now())
        floor = _URGENT_FLOOR if urgent else _VIP_FLOOR if vip else 0
        rated.append(Rated(mail, max(floor, scores.get(mail, score_by_rules(mail))), vip, urgent))
    learned = [(mail.address, score) for mail, score in asked.items() if mail.address]
    return Ratings(rated, problems, [(cache.path, cache.learning(learned))] if learned else [])


def _ask_in_time(
    workspace: Workspace, model: Model, mails: list[Mail], deadline: Deadline
) -> tuple[dict[Mail, float], list[str]]:
    """A model that hangs must not hold mail back."""
    size = workspace.settings.connectors.scoring.batch_size
    scores: dict[Mail, float] = {}
    for start in range(0, len(mails), size):
        job = Job(partial(_ask, workspace, model, mails[start : start + size]))
        spare = deadline.seconds * (1 - _SHARE_OF_TIME)
        try:
            if not job.wait(deadline.left() - spare):
                raise Failure(f"{model.name} did not answer in time")
            scores |= job.result()
        except Failure as error:
            return scores, [f"mail was rated by rules, because the model failed: {error}"]
    return scores, []


def _ask(workspace: Workspace, model: Model, mails: list[Mail]) -> dict[Mail, float]:
    by_id = {f"m{position}": mail for position, mail in enumerate(mails, 1)}

    def check(reply: Record) -> dict[Mail, float]:
        scores = {
            by_id[id]: score
            for entry in reply["scores"]
            if (id := str(entry.get("msg_id"))) in by_id
            and (score := number(entry.get("score"), 0, 1, -1)) >= 0
        }
        if not scores:
            raise UnusableReply("the reply rates none of the mails")
        return scores

    material = "\n".join(_shown(id, mail) for id, mail in by_id.items())
    prompt = make_prompt(workspace, "mail-scoring", material, external=True)
    return model.ask(prompt, "scores", check)


def _shown(id: str, mail: Mail) -> str:
    fields = {"msg_id": id, "sender": mail.sender, "subject": mail.subject, "kind": mail.kind}
    return json.dumps(
        fields | {"body": mail.text[: limits.SCORED_MAIL_CHARACTERS]}, ensure_ascii=False
    )
