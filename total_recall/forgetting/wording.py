"""The words to forget, however they are spaced, cased or marked up."""

import re
import unicodedata
from collections.abc import Iterable

from total_recall.text.markers import FORGOTTEN
from total_recall.text.words import content_words

# Nothing repeats a longer text word for word, and its id finds what was made from it.
LONGEST_PHRASE_WORDS = 300
# Not inside an ASCII word, unless at a capital as in AcmeClient. Chinese has no spaces to go by.
_EDGE = r"(?-i:(?<![A-Za-z0-9])|(?![A-Za-z0-9])|(?<=[a-z])(?=[A-Z]))"
_ACCENT = "[\u0300-\u036f]"
_BETWEEN_SENTENCES = r"((?<=[.!?])\s+|(?<=[。！？])\s*|\n+)"


class Wording:
    """A phrase is cut out of a text. So is each sentence that has all the words of the query."""

    def __init__(self, phrases: Iterable[str] = (), query: str = "") -> None:
        self.phrases = {phrase for phrase in phrases if _is_distinctive(phrase)}
        patterns = set(map(_pattern, self.phrases)) - {""}
        longest_first = sorted(patterns, key=len, reverse=True)
        self._phrases = re.compile("|".join(longest_first), re.IGNORECASE) if patterns else None
        query = _without_accents(query)
        self._query = re.compile(_pattern(query), re.IGNORECASE) if _pattern(query) else None
        self._query_words = content_words(query)
        # Any text that matches holds these. A stem is part of its word, but for "y" becoming "i".
        parts = (stem.removesuffix("i") for stem in self._query_words if stem.isascii())
        self._needed = [part for part in parts if part.isalnum() and part in query.lower()]

    def matches_query(self, text: str) -> bool:
        if self._query is None:
            return False
        if not all(map(_folded(text).__contains__, self._needed)):
            return False  # many times quicker, and every text in memory is asked
        text = _without_accents(text)
        has_all_words = bool(self._query_words) and self._query_words <= content_words(text)
        return has_all_words or bool(self._query.search(text))

    def cut_from(self, text: str) -> str:
        if self.matches_query(text):
            pieces = re.split(_BETWEEN_SENTENCES, text)
            text = "".join(FORGOTTEN if self.matches_query(piece) else piece for piece in pieces)
            # The words may also be spread over several sentences.
            text = FORGOTTEN if self.matches_query(text.replace(FORGOTTEN, " ")) else text
        return self._phrases.sub(FORGOTTEN, text) if self._phrases else text

    def asked_for(self, text: str) -> list[str]:
        """The sentences that the query takes out of a text."""
        if not self.matches_query(text):
            return []
        return list(filter(self.matches_query, re.split(_BETWEEN_SENTENCES, text))) or [text]


def is_spent(text: str) -> bool:
    """Whether cutting has left nothing that is worth a line."""
    return FORGOTTEN in text and not content_words(text.replace(FORGOTTEN, ""))


def _is_distinctive(phrase: str) -> bool:
    """Forgetting one "Thanks!" must not cut the word out of everything else."""
    words = content_words(phrase)
    return len(words) > 1 or any(len(word) > 7 or not word.isalpha() for word in words)


def phrase_words(phrase: str) -> list[str]:
    return re.findall(r"[^\W_]+", phrase)


def _pattern(phrase: str) -> str:
    words = phrase_words(phrase)
    if not 0 < len(words) <= LONGEST_PHRASE_WORDS:
        return ""
    return _EDGE + r"[\W_]+".join(words) + _EDGE


def _folded(text: str) -> str:
    """Every letter that any match could take for an ASCII one is that letter, in small type."""
    if text.isascii():
        return text.lower()
    return re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text)).casefold().replace("ı", "i")


def _without_accents(text: str) -> str:
    """As recall matches: what it finds for some words, they must be able to erase."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", re.sub(_ACCENT, "", unicodedata.normalize("NFD", text)))
