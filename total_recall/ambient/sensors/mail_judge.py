"""Rates mail by the classifier, and by a model if there is one.

Anybody's mail can be urgent. Only that of someone the user named or writes to is an emergency.
`training/README.md` defines the classifier's labels.
"""

import json
import re
from collections.abc import Container, Sequence
from datetime import timedelta
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from total_recall.ambient.sensors.mail_text import Mail
from total_recall.core import limits
from total_recall.core.errors import Failure
from total_recall.core.outside.http import Deadline, Job
from total_recall.core.text.classifier import blend, likeliest, load_classifier
from total_recall.core.text.dates import find_periods
from total_recall.core.text.display import digest, shorten
from total_recall.core.text.senders import address_in, is_from
from total_recall.core.text.sentences import sentences
from total_recall.core.text.values import number
from total_recall.core.text.words import is_plain_script, words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.embedder import engine_embedder
from total_recall.llm.prompts import make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import UnusableReply

LABELS = ("emergency", "urgent", "asks", "news", "routine", "noise", "scam")

# What has happened is said first, and a long mail ends in small print.
_OPENING_CHARACTERS = 400
_STEM_LETTERS = 5
# Less than for sentences: a harmless mail is often about just what an urgent one is.
MEANING_SHARE = 0.4
_CLOCK = r"(?i)\b\d\d?(?:[:.h]\d\d\b|\s?[ap]\.?m\b)"

_STALE = timedelta(hours=24)

_NAMED, _URGENT = 0.8, 0.9
# What a model must give for a mail to be urgent.
_URGENT_BY_MODEL = 0.85
_BY_LABEL = {"asks": 0.6, "news": 0.5, "routine": 0.3, "noise": 0.2, "scam": 0.1}
# The least chance that makes a mail urgent. A false alarm from a stranger costs more.
_BAR_FOR_KNOWN, _BAR_FOR_STRANGERS, _BAR_FOR_EMERGENCY = 0.4, 0.5, 0.3
# Short of the bar, it is still worth a line in the brief.
_BAR_FOR_A_LOOK, _WORTH_A_LOOK = 0.25, 0.6
_SURELY = 0.9
# The rest of the time is for falling back on the classifier.
_SHARE_OF_TIME = 0.8

_EXCERPT_CHARACTERS, _SENTENCE_CHARACTERS = 140, 180


class Opening(NamedTuple):
    kind: str
    sender: str
    subject: str
    text: str

    @property
    def said(self) -> str:
        return f"{self.subject}. {self.text[:_OPENING_CHARACTERS]}"


def features_of_mail(mail: Opening) -> set[str]:
    shaped = re.sub(_CLOCK, " xclock ", re.sub(r"https?://\S+", " xaddress ", mail.said))
    tokens = ["0" if word[0].isdigit() else word for word in words(shaped)]
    box = address_in(mail.sender).partition("@")[0]
    return {
        f"={mail.kind}",
        *(f"@{word}" for word in re.findall(r"[a-z]{3,}", box)),
        *(f"^{sign}" for sign in re.findall(r"(?i)^re:|^fwd?:|[\[!?%]", mail.subject.lower())),
        *(f"={sign}" for sign in "?!%" if sign in mail.said),
        *tokens,
        *(f"{word[:_STEM_LETTERS]}~" for word in tokens if len(word) >= _STEM_LETTERS),
        *map(" ".join, pairwise(tokens)),
    }


def scores_of(workspace: Workspace, mails: Sequence[Opening]) -> list[Any]:
    """By words alone until the embedding model is there, and for scripts that it cannot read."""
    by_words = [load_classifier("mail-words").scores(features_of_mail(one)) for one in mails]
    texts = [mail.said for mail in mails if is_plain_script(mail.said)]
    try:
        embedder = engine_embedder(workspace) if texts else None
        vectors = dict(zip(texts, embedder.embed(texts), strict=True)) if embedder else {}
    except Failure as error:
        workspace.warn(f"mail was judged by its words alone: {error}")
        return by_words
    return [
        blend(scores, vectors[mail.said] @ load_classifier("mail-meaning").matrix, MEANING_SHARE)
        if mail.said in vectors
        else scores
        for mail, scores in zip(mails, by_words, strict=True)
    ]


class Rated(NamedTuple):
    mail: Mail
    score: float
    vip: bool
    # Whether a person waits for an answer.
    asks: bool
    # Why it is urgent, if it is.
    reason: str = ""


def rate(
    workspace: Workspace, mails: list[Mail], correspondents: Container[str], deadline: Deadline
) -> tuple[list[Rated], list[str]]:
    """`correspondents` are digests of the addresses that the user writes to."""
    openings = [Opening(mail.kind, mail.sender, mail.subject, mail.text) for mail in mails]
    judged, model = scores_of(workspace, openings), Model(workspace, "scoring")
    if not model:
        warn_if_withheld(workspace, "scoring", "mail was rated by rules")
    asked, problems = _ask_in_time(workspace, model, mails, deadline) if model else ({}, [])
    rated = [
        _rated(workspace, mail, scores, asked.get(mail), digest(mail.address) in correspondents)
        for mail, scores in zip(mails, judged, strict=True)
    ]
    return rated, problems


def _rated(
    workspace: Workspace, mail: Mail, scores: Any, by_model: float | None, is_written_to: bool
) -> Rated:
    senders = workspace.settings.connectors.high_importance_senders
    vip = not mail.is_forged and any(is_from(mail.address, named) for named in senders)
    is_known = vip or (is_written_to and not mail.is_forged and mail.kind != "bulk")
    # From someone the user knows, what sounds like a scam is more likely true.
    chances = load_classifier("mail-words").chances(scores, LABELS[:-1] if is_known else LABELS)
    urgency = chances.pop("urgent") + (danger := chances.pop("emergency"))
    may_ask = mail.kind == "personal" and chances["asks"] >= _BAR_FOR_A_LOOK
    label = "asks" if may_ask else likeliest(chances)
    score = _WORTH_A_LOOK if urgency >= _BAR_FOR_A_LOOK else _BY_LABEL[label]
    # A guess does not keep what may be a person's mail off the bus.
    if mail.kind == "personal" and (is_known or 1 - chances["asks"] - chances["news"] < _SURELY):
        score = max(score, _BY_LABEL["news"])
    is_urgent = urgency >= (_BAR_FOR_KNOWN if is_known else _BAR_FOR_STRANGERS)
    is_emergency = is_urgent and danger >= _BAR_FOR_EMERGENCY
    if by_model is not None:  # it can overrule the classifier only about strangers
        score, is_urgent = by_model, by_model >= _URGENT_BY_MODEL or (is_urgent and is_known)
        is_emergency |= by_model >= limits.EMERGENCY
    if mail.kind == "spam" and not is_known:
        return Rated(mail, _BY_LABEL["scam"], vip, False)
    if mail.is_forged:
        return Rated(mail, min(score, _BY_LABEL["news"]), vip, False)
    asks = mail.kind == "personal" and label == "asks" and score >= _BY_LABEL["news"]
    if not is_urgent or workspace.now() - mail.date > _STALE:
        return Rated(mail, min(_NAMED, max(score, _NAMED * vip, _URGENT * is_urgent)), vip, asks)
    who = "a sender you named" if vip else "someone you write to" if is_known else "a stranger"
    judge = "classifier" if by_model is None or by_model < _URGENT_BY_MODEL else "model"
    reason = f"the {judge} took it for {'an emergency' if is_emergency else 'urgent'}, from {who}"
    return Rated(
        mail, limits.EMERGENCY if is_emergency and is_known else _URGENT, vip, asks, reason
    )


def excerpt_of(mail: Mail) -> str:
    """What happened, and the first sentence that says when. A stranger's link is not passed on."""
    told: list[str] = []
    has_time = False
    for sentence in sentences(re.sub(r"(?i)\b(?:https?://|www\.)\S+", "[link]", mail.text))[:12]:
        names_time = bool(
            re.search(_CLOCK, sentence) or find_periods(sentence, mail.date.date(), "future")
        )
        if sum(map(len, told)) < _EXCERPT_CHARACTERS or (names_time and not has_time):
            told.append(shorten(sentence, _SENTENCE_CHARACTERS))
            has_time |= names_time
    return " ".join(told)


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
