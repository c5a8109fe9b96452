"""Asks the classifier what kind of mail each is. `training/README.md` defines the labels."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.classifier import blend, load_classifier
from total_recall.core.text.senders import address_in
from total_recall.core.text.words import is_plain_script, words
from total_recall.core.workspace.home import Workspace
from total_recall.llm.embedder import engine_embedder

LABELS = ("emergency", "urgent", "asks", "news", "routine", "noise", "scam")

# What has happened is said first, and a long mail ends in small print.
_OPENING_CHARACTERS = 400
_STEM_LETTERS = 5
# Less than for sentences: a harmless mail is often about just what an urgent one is.
MEANING_SHARE = 0.4
CLOCK = r"(?i)\b\d\d?(?:[:.h]\d\d\b|\s?[ap]\.?m\b)"


class Opening(NamedTuple):
    kind: str
    sender: str
    subject: str
    text: str

    @property
    def said(self) -> str:
        return f"{self.subject}. {self.text[:_OPENING_CHARACTERS]}"


def features_of_mail(mail: Opening) -> set[str]:
    shaped = re.sub(CLOCK, " xclock ", re.sub(r"https?://\S+", " xaddress ", mail.said))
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
