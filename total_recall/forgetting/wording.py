"""The words to forget, however they are spaced, cased or marked up."""

import re
from collections.abc import Iterable

from total_recall.text.words import content_words

FORGOTTEN = "[forgotten]"

# Nothing repeats a longer text word for word, and its id finds what was made from it.
LONGEST_PHRASE_WORDS = 300


class Wording:
    """A phrase is cut out of a text. A text that has all the words of the query goes whole."""

    def __init__(self, phrases: Iterable[str] = (), query: str = "") -> None:
        self.phrases = {phrase for phrase in phrases if _is_distinctive(phrase)}
        patterns = set(map(_pattern, self.phrases)) - {""}
        longest_first = sorted(patterns, key=len, reverse=True)
        self._phrases = re.compile("|".join(longest_first), re.IGNORECASE) if patterns else None
        self._query = re.compile(_pattern(query), re.IGNORECASE) if _pattern(query) else None
        self._query_words = content_words(query)

    def matches_query(self, text: str) -> bool:
        if self._query is None:
            return False
        has_all_words = bool(self._query_words) and self._query_words <= content_words(text)
        return has_all_words or bool(self._query.search(text))

    def cut_from(self, text: str) -> str:
        if self.matches_query(text):
            return FORGOTTEN
        return self._phrases.sub(FORGOTTEN, text) if self._phrases else text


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
    # Only ASCII counts at the edges, because Chinese and Japanese put no space between words.
    return r"(?<![a-z0-9])" + r"[\W_]+".join(words) + r"(?![a-z0-9])"
