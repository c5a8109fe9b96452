"""Chooses the passages that a model sees, and checks its claims and open questions against them.

The questions are sent out. The model sees only the topic and the pages, so it has nothing else of
the user's to put in one.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from total_recall.ambient.research.sources import Page
from total_recall.core import limits
from total_recall.core.text.display import count_tokens, one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.sentences import split_block
from total_recall.core.text.values import number, strings
from total_recall.core.text.words import NEGATIONS, content_words, word_set, words
from total_recall.core.workspace.records import Record
from total_recall.llm.tasks import UnusableReply
from total_recall.store.topics import Item, topic_id

_CHARACTERS = 500
_LONGEST_SENTENCE = 1000
_LEAST_WORDS = 4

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

_OF_A_RESULT = 3
_MAX_WORDS = 16
_MAX_CHARACTERS = 120
_LONGEST_NEW_WORD = 24
# Two questions that share this much of their words are the same.
_SAME = 0.8


class Passage(NamedTuple):
    page: Page
    # Its place among the passages of its page.
    place: int
    text: str
    # The share of the topic's words that it has.
    coverage: float


def sentences_of(page: Page) -> list[str]:
    return [sentence for line in page.text.split("\n") for sentence in split_block(one_line(line))]


def best_passages(topic: str, pages: Sequence[Page]) -> list[Passage]:
    """Best first, with pages taking turns. A page without a word of the topic gives none."""
    wanted = content_words(topic)
    texts = {page: {text: content_words(text) for text in _passages(page)} for page in pages}
    spread = Counter(word for held in texts.values() for one in held.values() for word in one)
    ranked = []
    for page, held in texts.items():
        # A rare word of the topic says more than one that is everywhere.
        scores = {
            Passage(page, place, text, len(words & wanted) / max(len(wanted), 1)): sum(
                1 / math.log(1 + spread[word]) for word in words & wanted
            )
            for place, (text, words) in enumerate(held.items())
        }
        if any(scores.values()) or wanted & content_words(page.title) or not wanted:
            best = sorted(scores, key=lambda passage: -scores[passage])
            ranked += [(not scores[one], turn, -scores[one], one) for turn, one in enumerate(best)]
    return [passage for *_, passage in sorted(ranked, key=lambda entry: entry[:3])]


def within(tokens: int, passages: Sequence[Passage]) -> dict[Page, list[Passage]]:
    """As many as fit, by page and in the order of reading."""
    chosen: dict[Page, list[Passage]] = {}
    for passage in passages:
        heading = "" if passage.page in chosen else f"{passage.page.title} {' ' * 40}"
        if (cost := count_tokens(f"{heading}{passage.text} ")) <= tokens:
            tokens -= cost
            chosen.setdefault(passage.page, []).append(passage)
    return {page: sorted(own, key=lambda one: one.place) for page, own in chosen.items()}


def _passages(page: Page) -> Iterator[str]:
    """Whole sentences of one paragraph. Headings and menus are too short to count."""
    for line in page.text.split("\n"):
        runs = [""]
        for sentence in split_block(one_line(line)):
            if len(runs[-1]) + len(sentence) > _CHARACTERS:
                runs.append("")
            runs[-1] = f"{runs[-1]} {sentence}".lstrip()
        for run in runs:
            if len(run) <= _LONGEST_SENTENCE and len(content_words(run)) >= _LEAST_WORDS:
                yield run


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


def new_gaps(
    asked: Sequence[str], item: Item, pages: Sequence[Page], agenda: Sequence[Item]
) -> list[Item]:
    root = next((one for one in agenda if one.id == (item.root or item.id)), None)
    if root is None or any(map(addresses_a_model, pages)):
        return []
    room = min(_OF_A_RESULT, limits.GAPS_PER_TOPIC - sum(one.root == root.id for one in agenda))
    known = [content_words(one.topic) for one in agenda]
    public, private = (
        content_words(
            " ".join(f"{one.title} {one.text}" for one in pages if one.is_private is kind)
        )
        for kind in (False, True)
    )
    secret = private - public - content_words(f"{root.topic} {item.topic}")
    gaps: list[Item] = []
    for question in map(one_line, asked):
        said = content_words(question)
        is_new = not any(len(said & other) >= _SAME * len(said | other) for other in known)
        if len(gaps) < room and is_new and is_harmless(question, root.topic) and not said & secret:
            known.append(said)
            gaps.append(
                Item(topic_id(question), question, "low", root=root.id, depth=item.depth + 1)
            )
    return gaps


def is_harmless(question: str, topic: str) -> bool:
    """A few plain words about the user's topic: no address, search operator, code or key."""
    parts, own = _parts(question), set(_parts(topic))
    return (
        len(question) <= _MAX_CHARACTERS
        and len(parts) <= _MAX_WORDS
        and all(part in own or _is_plain(part) for part in parts)
        and bool(content_words(question) & content_words(topic))
        and redact(question) == question
    )


def _parts(text: str) -> list[str]:
    return [part.strip('?.,()"“”¿？。').casefold() for part in text.split()]


def _is_plain(part: str) -> bool:
    letters = "".join(sign for sign in part if unicodedata.category(sign)[0] != "M")
    word = r"[^\W\d_]+(?:['’-][^\W\d_]+)*\d{0,3}|\d{1,4}(?:\.\d{1,2})?"
    is_short = len(part) <= _LONGEST_NEW_WORD or not part.isascii()
    return is_short and bool(re.fullmatch(word, letters))
