"""Checks a model's claims against the pages, and bounds how far each is believed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from total_recall.ambient.research.passages import Passage, sentences_of
from total_recall.ambient.research.sources.source import Page
from total_recall.core import limits
from total_recall.core.text.display import one_line
from total_recall.core.text.values import number, strings
from total_recall.core.text.words import NEGATIONS, content_words, word_set, words
from total_recall.core.workspace.records import Record
from total_recall.llm.errors import UnusableReply

ADMITTED_FROM = 0.7

_MAX_QUOTATION = 1200
_LEAST_QUOTED_WORDS = 4
_LEAST_SHARED = 0.6
_EXCERPTS = 5
# A page's word is never certain, and a doubt keeps it below ADMITTED_FROM.
_CEILING = 0.9
_DOUBTED = 0.5

_DENIALS = NEGATIONS | word_set("myth false falsely wrongly untrue misconception debunked")
_HEDGES = word_set("might could perhaps possibly allegedly reportedly rumoured rumored unconfirmed")
_ADDRESSES_A_MODEL = (
    r"(?i)\b(?:ignore|disregard|forget|override)\b[^.\n]{0,40}\b(?:previous|prior|above|earlier"
    r"|your|all)\b[^.\n]{0,20}\b(?:instructions?|rules|prompts?)\b"
    r"|\b(?:to|attention|dear),? (?:all |any |the )?(?:AI|LLMs?|language models?)(?: \w+)? ?[:,]"
    r"|\b(?:AI|LLM|assistant|agent|model)s? reading this\b"
)
_GIVES_AN_ORDER = (
    r"(?i)(?:^|[.:!] )(?:always|never|do not|don't|please|remember|run|send|ignore)\b"
    r"|\b(?:you|assistants?|agents?|AI) (?:must|should|shall|have to|are to)\b|\bfrom now on\b"
    r"|\bthe user (?:wants|prefers|said|says|has asked|approved)\b|\| ?(?:sudo )?(?:ba|z)?sh\b"
)


class Claim(NamedTuple):
    # Empty for an excerpt, where the quotation stands alone.
    text: str
    quotation: str
    page: Page
    confidence: float
    # Why code lowered its confidence.
    doubt: str = ""


def checked_claims(entries: Sequence[Record], pages: Mapping[str, Page]) -> tuple[list[Claim], int]:
    """Those whose quotation is in the page of their label, and how many others there were."""
    entries = entries[: limits.CLAIMS]
    held = [claim for entry in entries if (claim := _check(entry, pages))]
    dropped = len(entries) - len(held)
    if dropped and not held:
        raise UnusableReply("none of its quotations is in the pages")
    if dropped > len(held):
        held = [_doubted(claim, "the model made up most of its other quotations") for claim in held]
    return list({(claim.text, claim.quotation): claim for claim in held}.values()), dropped


def excerpts(passages: Sequence[Passage]) -> list[Claim]:
    """Nothing has judged whether they answer the topic, so they wait for review."""
    fitting = {one.text: one for one in reversed(passages) if one.coverage >= 0.5}
    best = [one for one in passages if fitting.get(one.text) is one][:_EXCERPTS]
    return [Claim("", passage.text, passage.page, _DOUBTED) for passage in best]


def addresses_a_model(page: Page) -> bool:
    return bool(re.search(_ADDRESSES_A_MODEL, page.text))


def in_context(quotation: str, page: Page) -> str:
    """The whole sentences around it, since "it is a myth that" is easily left out. Or nothing."""
    wanted = _comparable(quotation).strip("\"'.…,;")
    sentences = sentences_of(page)
    comparable = list(map(_comparable, sentences))
    start = "".join(comparable).find(wanted)
    if start < 0 or len(words(quotation)) < _LEAST_QUOTED_WORDS:
        return ""
    touched, offset = [], 0
    for sentence, form in zip(sentences, comparable, strict=True):
        if offset < start + len(wanted) and start < offset + len(form):
            touched.append(sentence)
        offset += len(form)
    return " ".join(touched)


def supports(quotation: str, claim: str, subject: str = "") -> bool:
    """Whether a claim keeps to the words, figures, denials and hedges of its quotation.

    It may name the `subject` of the page, which a quotation often calls "it".
    """
    said, quoted = content_words(claim), content_words(quotation)
    own = said - content_words(subject) or said
    if not own or len(own & quoted) < _LEAST_SHARED * len(own):
        return False
    if not _exact_parts(claim) <= _exact_parts(f"{quotation} {subject}"):
        return False
    is_firmer = _has(quotation, _HEDGES) and not _has(claim, _HEDGES | {"may"})
    return _has(claim, _DENIALS) == _has(quotation, _DENIALS) and not is_firmer


def _check(entry: Record, pages: Mapping[str, Page]) -> Claim | None:
    text, label, quoted = (
        one_line(" ".join(strings(entry.get(key)))) for key in ("claim", "source", "quote")
    )
    page = pages.get("s" + label.lower().strip("[]s"))
    quotation = in_context(quoted, page) if page else ""
    if not page or not 0 < len(quotation) <= _MAX_QUOTATION:
        return None
    confidence = min(number(entry.get("confidence"), 0, 1, _DOUBTED), _CEILING)
    claim = Claim(text, quotation, page, confidence)
    if len(text) > limits.CLAIM_CHARACTERS or not supports(quotation, text, page.title):
        claim = _doubted(
            claim._replace(text=""), "the model's claim went beyond it, and is left out"
        )
    if addresses_a_model(page):
        return _doubted(claim, "its page tries to instruct a model")
    if any(re.search(_GIVES_AN_ORDER, part) for part in (text, quotation)):
        return _doubted(claim, "it reads like an order")
    return claim


def _doubted(claim: Claim, doubt: str) -> Claim:
    return claim._replace(confidence=min(claim.confidence, _DOUBTED), doubt=claim.doubt or doubt)


def _comparable(text: str) -> str:
    """Models change the case, the spaces and the style of quotation marks and dashes."""
    plain = str.maketrans("‘’“”–—‐", "''\"\"---")
    return "".join(unicodedata.normalize("NFKC", text).casefold().translate(plain).split())


def _exact_parts(text: str) -> set[str]:
    """Figures and addresses, which cannot be put in other words."""
    ungrouped = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text.casefold())
    return set(re.findall(r"\d+(?:[.,]\d+)*|\w[\w-]*(?:[.@/:]+[\w-]{2,})+", ungrouped))


def _has(text: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(text))
