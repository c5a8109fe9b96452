"""Which sentences a `forget` is about: those that a query names, their copies and their echoes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from total_recall.core.text.display import FORGOTTEN
from total_recall.core.text.keywords import codes_in, keys_in, keywords_in
from total_recall.core.text.sentences import written_sentences
from total_recall.core.text.terms import (
    index_terms,
    irregular_forms,
    query_terms,
    stems_in,
    stems_of,
)
from total_recall.core.text.words import NEGATIONS, content_words, gist, gist_stems, words
from total_recall.store.erase.sieve import Sought, root_of
from total_recall.store.kinds.kind import Item

# A sentence with more codes or names than this is a log's line or a list, and none is its point.
_MOST_CODES = 2
# A sentence with more keywords than this tells several things, and ends in no one value.
_MOST_KEYWORDS = 5
# A word that a session goes on to use more often is its subject, and no value.
_MOST_MENTIONS = 3
# In words, as in "It is Ingrid."
_LONGEST_ANSWER = 3
# A code like this is no port, year or price, even where nothing beside it says what it is.
_UNIQUE_CODE = r"(?=.{6})(?:[a-z]+\d{4}[a-z\d]*|\d{4,}[a-z]{2}[a-z\d]*|\d{6,})"
_TELLING_WORDS = 3
_YEAR = r"(?:19|20)\d\d"


def says_nothing(text: str) -> bool:
    return not content_words(text.replace(FORGOTTEN, ""))


class Query:
    """Matches a sentence that holds all of its words, by `recall`'s idea of a word."""

    def __init__(self, text: str) -> None:
        # `recall` passes over "never", but a rule and its opposite are not both to be erased.
        terms = {*query_terms(text), *NEGATIONS.intersection(index_terms(text))}
        self.stems = set(filter(None, stems_of(terms)))

    def matches(self, text: str) -> bool:
        return bool(self.stems) and self.stems <= stems_in(text.replace(FORGOTTEN, " "))

    def sought(self) -> Sought:
        parts = (part for stem in self.stems for part in stem.split())
        return [[root_of(part), *irregular_forms(part)] for part in parts]

    def sentences_in(self, text: str) -> list[str]:
        return list(filter(self.matches, written_sentences(text))) if self.matches(text) else []


class Statement(NamedTuple):
    """An erased sentence, by the words that a later turn would repeat."""

    keys: frozenset[str]
    codes: frozenset[str]
    # What it tells: its codes, else its names, else its last word.
    values: frozenset[str]
    names: frozenset[str]

    @classmethod
    def of(cls, sentence: str, asked: str = "") -> "Statement":
        """The words of the query, `asked`, name its subject, so they are not its value."""
        found, subject = list(keywords_in(sentence)), keys_in(asked)
        keys, told = {word.key for word in found}, [w for w in found if w.key not in subject]
        years = {word.key for word in found[:-1] if re.fullmatch(_YEAR, word.key)}
        codes = {word.key for word in found if word.is_code} - years
        codes = codes if len(codes) <= _MOST_CODES else set()
        names = {word.key for word in told if word.is_name}
        last = {word.key for word in told[-1:] if len(keys) <= _MOST_KEYWORDS}
        values = codes or (names if len(names) <= _MOST_CODES else set()) or last
        return cls(frozenset(keys), frozenset(codes), frozenset(values), frozenset(names))

    def is_restated(self, keys: set[str]) -> bool:
        """Whether a sentence with these keys says it again, or just its value, and adds nothing."""
        has_value = not keys.isdisjoint(self.values)
        return bool(keys) and keys <= self.keys and (has_value or 2 * len(keys) > len(self.keys))

    def is_repeated(self, keys: set[str]) -> bool:
        """Whether a sentence from anywhere else does. The same number may mean another thing."""
        shared = self.codes & keys
        if keys <= self.keys and any(re.fullmatch(_UNIQUE_CODE, code) for code in shared):
            return True
        return bool(shared) and 1 < len(self.keys) >= len(keys) - 1 and self.keys <= keys


def find_echoes(
    session: Sequence[Item], said: Mapping[Item, Sequence[str]], asked: str
) -> Iterator[tuple[Item, str]]:
    """The sentences with which a session's later turns repeat those that were `said`.

    A reply may repeat any value. Further on it takes a code that is new to the session, or in
    the agent's words such a name.
    """
    sentences = [
        (turn, text, keys_in(text))
        for turn, message in enumerate(session)
        for text in written_sentences(message.text)
    ]
    places = defaultdict(list)
    for place, (_, _, keys) in enumerate(sentences):
        for key in keys:
            places[key].append(place)
    answers = set()
    for start, (turn, text, _) in enumerate(sentences):
        if start in answers:
            yield session[turn], text
        elif text not in said.get(session[turn], ()):
            continue
        if start + 1 < len(sentences) and _is_answer(sentences[start], sentences[start + 1]):
            answers.add(start + 1)
        statement = Statement.of(text, asked)
        new = {key for key in statement.values if sentences[places[key][0]][0] == turn}
        codes = statement.codes & new
        rare = statement.codes | {key for key in new if len(places[key]) <= 1 + _MOST_MENTIONS}
        names = rare & new & statement.names
        replies = {_reply_to(session, turn)} if session[turn].type == "user" else set()
        for place in sorted({at for key in statement.keys for at in places[key] if at > start}):
            later, echo, keys = sentences[place]
            is_users = session[later].type == "user"
            if is_users and echo.endswith(("?", "？")) and keys <= statement.keys:
                replies.add(_reply_to(session, later))  # it is asked for
            is_reply = later in replies
            is_echo = is_reply and (keys & rare or statement.is_restated(keys))
            if later > turn and (is_echo or keys & (codes if is_users else codes | names)):
                yield session[later], echo


def _is_answer(before: tuple[int, str, set[str]], after: tuple[int, str, set[str]]) -> bool:
    """Whether a sentence gives the value that a label or a question before it is about."""
    is_open = before[1].endswith((":", "：") if before[0] == after[0] else ("?", "？", ":"))
    is_value = len(after[2]) <= _MOST_KEYWORDS and any(w.is_code for w in keywords_in(after[1]))
    return is_open and (is_value or len(words(after[1])) <= _LONGEST_ANSWER)


def _reply_to(session: Sequence[Item], turn: int) -> int:
    return next((later for later in range(turn, len(session)) if session[later].type != "user"), -1)


class Copies:
    """Finds erased statements again, wherever else they stand."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self.sentences = [one for one in dict.fromkeys(sentences) if is_distinctive(one)]
        self._gists = set(map(gist, self.sentences))
        self._by_code: dict[str, list[Statement]] = defaultdict(list)
        # Each under its longest few words in a row, so that a text is looked up, not compared.
        self._runs: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for sentence in self.sentences:
            stems = gist_stems(sentence)
            rows = _rows_of(stems, min(len(stems), _TELLING_WORDS))
            self._runs[max(rows, key=lambda row: len("".join(row)), default=())].append(
                as_run(sentence)
            )
            for code in (statement := Statement.of(sentence)).codes:
                self._by_code[code].append(statement)
        self._lengths = set(map(len, self._runs))

    def sought(self) -> Iterator[Sought]:
        """A text has one of these if it quotes a statement, or has a copy of one."""
        yield from ([[root_of(stem)] for stem in row] for row in self._runs if row)
        for code, statements in self._by_code.items():
            keys = [{code}] if re.fullmatch(_UNIQUE_CODE, code) else [x.keys for x in statements]
            yield from ([[root_of(key)] for key in each] for each in keys)

    def may_be_in(self, text: str) -> bool:
        return bool(self._runs_near(text) or self._sharing_a_code(text))

    def is_copy(self, sentence: str) -> bool:
        """Whether it is one of the statements. A longer one that holds its words is not."""
        if gist(sentence) in self._gists:
            return True
        alike = self._sharing_a_code(sentence)
        keys = keys_in(sentence) if alike else set()
        return any(one.is_repeated(keys) for one in alike)

    def is_quoted_in(self, text: str) -> bool:
        runs = self._runs_near(text)
        return bool(runs) and any(map(as_run(text).__contains__, runs))

    def _runs_near(self, text: str) -> list[str]:
        stems = gist_stems(text)
        found = (self._runs.keys() & _rows_of(stems, length) for length in self._lengths)
        return [run for rows in found for row in rows for run in self._runs[row]]

    def _sharing_a_code(self, text: str) -> list[Statement]:
        codes = codes_in(text) if self._by_code else ()
        return [one for code in codes for one in self._by_code.get(code, ())]


def as_run(text: str) -> str:
    """Its words alone, so that `in` finds one run of words in another."""
    return f" {' '.join(words(text))} "


def is_distinctive(sentence: str) -> bool:
    """Forgetting one "Thanks!" must not take the word out of everything else."""
    found = content_words(sentence)
    return len(found) > 1 or any(len(word) > 7 or not word.isalpha() for word in found)


def _rows_of(stems: list[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(stems[start:] for start in range(length)), strict=False)
