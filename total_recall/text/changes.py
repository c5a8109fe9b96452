"""Tells from wording alone whether one statement repeats or replaces another."""

import re
from functools import lru_cache
from typing import NamedTuple

from total_recall.text.words import NEGATIONS, STOPWORDS, stem, word_set, words

FILLERS = word_set("a an the der die das el la le les")
CHANGE_CUES = word_set("now anymore henceforth jetzt nun ahora maintenant désormais agora теперь")
ADDITION_CUES = word_set("also too well auch también aussi также тоже")
CONDITIONS = word_set("if when unless except but only until for in on during wenn si если")
# What follows one of these is what no longer holds: "not tabs", "instead of tabs".
_REJECTIONS = NEGATIONS | word_set("instead than longer stopped statt anstatt вместо")
_BEFORE_A_VALUE = word_set("is are on at to in port version ist sind am um es son est sont")
_UNSTEMMED = STOPWORDS | _REJECTIONS | _BEFORE_A_VALUE | CONDITIONS | ADDITION_CUES
_TURNS = _REJECTIONS | frozenset(
    map(stem, word_set("always switch move change migrate avoid stop"))
)
_WEEKDAY = re.compile(r"(?:mon|tues|wednes|thurs|fri|satur|sun)da[yi]")
_NUMBER = re.compile(r"v?\d[\d.]*(?:am|pm)?")


class _Wording(NamedTuple):
    terms: tuple[str, ...]  # stems in order, without articles and cues of change
    content: frozenset[str]
    says_change: bool


def gist(text: str) -> str:
    """The same for two statements that differ only in case, punctuation, articles or endings."""
    # Signs carry meaning that words lack: C and C++, -5 and 5, $5 and €5.
    signs = re.findall(r"[+#<>=%$€£¥]|(?<!\w)-(?=\d)", text)
    return " ".join([*(stem(word) for word in words(text) if word not in FILLERS), *signs])


def normal_form(text: str) -> str:
    """Stricter than `gist`: endings, code and symbols count. `rm -r` is not `rm -R`."""
    kept = [word for word in words(text) if word not in FILLERS]
    symbols = re.findall(r"(?<![\w-])--?\w+|!=|[^\w\s.,;:!?'\"`*()‘’“”«»–—。、，！？¿¡-]", text)
    return " ".join([*kept, *symbols]) or text.strip()


def as_term(word: str) -> str:
    """A word's stem, marked if it could be taken for a function word: "note" is not "not"."""
    if word in STOPWORDS:
        return word
    return f"{stem(word)}_" if stem(word) in STOPWORDS else stem(word)


def value_kind(term: str) -> str:
    """Two values can replace each other only if they are of one kind."""
    return "number" if _NUMBER.fullmatch(term) else "day" if _WEEKDAY.fullmatch(term) else ""


def subject(text: str) -> str:
    """A word that any statement which replaces this one must hold too."""
    wording = _wording(text)
    named = wording.content - _TURNS
    return next((term for term in wording.terms if term in named), "").rstrip("_")


def may_replace(text: str) -> bool:
    """A quick test that spares most comparisons."""
    wording = _wording(text)
    has_value = any(value_kind(term) for term in wording.terms)
    return wording.says_change or has_value or not _TURNS.isdisjoint(wording.terms)


def plainly_rejects(new_text: str, old_text: str) -> bool:
    """It denies the old statement, and says that this is a change."""
    new = _wording(new_text)
    return (new.says_change or "instead" in new.terms) and _rejects(new, _wording(old_text))


def replaces(new_text: str, old_text: str) -> bool:
    """Whether it may. `contradictions` decides whether that is plain."""
    new, old = _wording(new_text), _wording(old_text)
    if len(old.content) < 2 or new.terms == old.terms or ADDITION_CUES & set(new.terms):
        return False
    return _rejects(new, old) or _changes_value(new, old)


def _rejects(new: _Wording, old: _Wording) -> bool:
    """The new one holds all of the old one, and denies a part: "with spaces, not tabs"."""
    if not old.content <= new.content or _REJECTIONS & set(old.terms):
        return False
    # "Never deploy on Fridays after 16:00" is an exception, and leaves the old statement standing.
    for position, term in enumerate(new.terms):
        if term in _REJECTIONS:
            denied = set(new.terms[position + 1 :]) & new.content - _REJECTIONS
            added_conditions = (set(new.terms) - set(old.terms)) & CONDITIONS
            return bool(denied) and denied <= old.content and not added_conditions
    return False


def _changes_value(new: _Wording, old: _Wording) -> bool:
    """They begin alike and end differently: "the port is 8080", "the port is 9090"."""
    pairs = enumerate(zip(new.terms, old.terms, strict=False))
    shared = next((position for position, (ours, theirs) in pairs if ours != theirs), 0)
    frame, new_end, old_end = old.terms[:shared], new.terms[shared:], old.terms[shared:]
    topic = old.content & set(frame)
    if not topic or len(old_end) > 2 or len(new_end) > 2:
        return False
    if new.says_change:
        return frame[-1] not in old.content or len(topic) > 1
    kinds = {_final_value(new.terms), _final_value(old.terms)}
    return len(new_end) == len(old_end) == 1 and len(kinds) == 1 and "" not in kinds


def _final_value(terms: tuple[str, ...]) -> str:
    if len(terms) < 3 or terms[-2] not in _BEFORE_A_VALUE:
        return ""
    return value_kind(terms[-1])


@lru_cache(maxsize=20_000)
def _wording(text: str) -> _Wording:
    found = words(re.sub(r"(?i)\bfrom now on\b", "now", text))
    kept = [word for word in found if word not in FILLERS and word not in CHANGE_CUES]
    terms = tuple(word if word in _UNSTEMMED else as_term(word) for word in kept)
    content = frozenset(
        term for term, word in zip(terms, kept, strict=True) if word not in STOPWORDS
    )
    return _Wording(terms, content, not CHANGE_CUES.isdisjoint(found))
