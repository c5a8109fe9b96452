"""The passages that a question may be after: its matches, and what stands near them."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from total_recall.core.origin import PASTE_NAME, Origin
from total_recall.store.database import IS_REQUEST
from total_recall.store.document import Kind
from total_recall.store.search.conditions import Condition, among
from total_recall.store.search.index import LAST_TURN, WITH_NEXT_REQUEST, turn_beside
from total_recall.store.search.question import Period, Question

# An answer rarely repeats the question's words, so a match lends a share to what stands near it:
# to the turn that answers it, the one after that, and the one before.
_LENT = (0.7, 0.3, 0.6)
# In words. A longer turn speaks for itself, and borrows less.
_SHORT = 50
_MATCHES = 200
_OF_ONE_TEXT = 5
_TO_NEXT_PASSAGE = 0.3
# If the question asks for an action, the best matches lend to so many before and after them.
_TO_ACTION = 0.4
_ACTIONS_NEAR = 3
_LEAD_TO_ACTIONS = 20
# From a request to all that was said and done about it. Its answer is read this far.
_FROM_REQUEST = 0.3
_PASSAGES_OF_ANSWER = 3
_LATEST_OF_A_PERIOD = 200
_WORKED_OUT = {
    "conversation": "CASE kind WHEN 'message' THEN session ELSE number END",
    "shortness": f"min(1, {_SHORT}.0 / (words + 1))",
    "is_pasted": f"speaker = '{PASTE_NAME}'",
    "has_vector": "text_key IS NOT NULL",
    "is_aside": f"""type = 'assistant' AND act = '' AND coalesce(
        (SELECT type = 'assistant' FROM documents AS next WHERE number = {turn_beside(1)}), 0
    )""",
    "request": f"""CASE WHEN {IS_REQUEST} THEN NULL
        ELSE {turn_beside(-1, only_requests=True)} END""",
}
_ROWS = "passages CROSS JOIN documents USING (number)"
_NEAR = f"""
    SELECT documents.number, {turn_beside(1)}, following.number, {turn_beside(-1)}, {LAST_TURN},
        {turn_beside(2)}, documents.type
    FROM {WITH_NEXT_REQUEST}
    WHERE documents.kind = 'message' AND documents.act IN ('', 'question', 'plan') AND"""


class Candidate(NamedTuple):
    passage: int
    number: int
    start: int
    length: int
    kind: Kind
    time: int | None
    origin: Origin
    importance: float
    status: str
    voice: str
    names_a_time: bool
    act: str
    # A message's session. Anything else stands alone.
    conversation: str | int
    shortness: float
    is_pasted: bool
    has_vector: bool
    # Said by the agent while it worked, and not in the end.
    is_aside: bool
    # The number of the message that it answers, if any.
    request: int | None

    @property
    def exchange(self) -> int:
        """The same for a request and for all that was said and done about it."""
        return self.request or self.number


_COLUMNS = ", ".join(_WORKED_OUT.get(field, field) for field in Candidate._fields)


class Candidates:
    """Passages, by their numbers in the index."""

    def __init__(self, db: sqlite3.Connection, question: Question, allowed: Condition) -> None:
        self._db = db
        self._lends = not question.is_lookup
        self._acts = question.acts
        self._allowed = allowed
        self.found: dict[int, Candidate] = {}
        self.matches: set[int] = set()
        # For each passage: those that borrow from it, with their shares of its score.
        self.loans: dict[int, list[tuple[int, float]]] = defaultdict(list)
        # By document.
        self.opens_session: set[int] = set()
        # So that "what did we do yesterday?" finds something, though no word of it matches.
        latest = [number for period in question.periods for number in self._latest_in(period)]
        self._add(self._first_passages(latest).values())

    def add_matches(self, passages: Sequence[int]) -> None:
        """The best first. One long text, such as a log, must not crowd out the others."""
        passages = self._few_of_each(passages)[:_MATCHES]
        new, before = set(passages) - self.matches, set(self.found)
        self.matches |= new
        self._add(new)
        if not self._lends:
            return
        matches = [self.found[passage] for passage in new if passage in self.found]
        near = self._turns_near({match.number for match in matches if not match.is_aside})
        first = self._first_passages(turn for turns in near.values() for turn in turns if turn)
        answers = (first[turns[0]] for turns in near.values() if turns[0])
        self._add(
            [
                *first.values(),
                *(start + step for start in answers for step in range(1, _PASSAGES_OF_ANSWER)),
                *(match.passage + 1 for match in matches),
            ],
            among("number", [*first, *(match.number for match in matches)]),
        )
        for match in matches:
            # What follows a long reply is mostly about something else.
            shares = (_LENT[0] * (match.shortness if match.request else 1), *_LENT[1:])
            for turn, share in zip(near.get(match.number, ()), shares, strict=False):
                if other := self.found.get(first.get(turn, 0)):
                    self.loans[match.passage].append((other.passage, share * other.shortness))
        for passage in passages[:_LEAD_TO_ACTIONS] if self._acts else ():
            if passage in new and passage in self.found:
                self._add_actions_near(self.found[passage])
        self._borrow([self.found[passage] for passage in self.found.keys() - before])

    def _borrow(self, candidates: list[Candidate]) -> None:
        first = self._first_passages(one.request for one in candidates if one.request)
        for one in candidates:
            if one.start:
                self.loans[one.passage - 1].append((one.passage, _TO_NEXT_PASSAGE))
            if one.request:
                self.loans[first[one.request]].append((one.passage, _FROM_REQUEST))

    def _few_of_each(self, passages: Sequence[int]) -> list[int]:
        chosen, seen, kept = among("passage", passages), Counter[int](), []
        query = f"SELECT passage, number FROM passages WHERE {chosen.sql}"
        numbers = dict(self._db.execute(query, chosen.values))
        for passage in passages:
            seen[numbers[passage]] += 1
            kept += [passage] if seen[numbers[passage]] <= _OF_ONE_TEXT else []
        return kept

    def _add_actions_near(self, match: Candidate) -> None:
        """An agent says what it is about to do, or has done, in other words than a command has."""
        wanted = among("other.act", self._acts)
        for sign, order, hour in ((">", "ASC", "+ 3600"), ("<", "DESC", "- 3600")):
            query = f"""SELECT passage FROM documents AS own
                CROSS JOIN documents AS other INDEXED BY by_session ON other.session = own.session
                    AND (other.time, other.line) {sign} (own.time, own.line)
                    AND own.time {hour} {sign} other.time
                CROSS JOIN passages ON passages.number = other.number
                WHERE own.number = ? AND {wanted.sql}
                    AND (other.act != 'command' OR text_key IS NOT NULL)
                ORDER BY other.time {order}, other.line {order} LIMIT {_ACTIONS_NEAR}"""
            near = [row[0] for row in self._db.execute(query, [match.number, *wanted.values])]
            self._add(near)
            found = filter(None, map(self.found.get, near))
            self.loans[match.passage] += [
                (one.passage, _TO_ACTION) for one in found if one.exchange == match.exchange
            ]

    def _add(self, passages: Iterable[int], within: Condition | None = None) -> None:
        chosen = among("passage", set(passages) - self.found.keys()) & self._allowed
        chosen &= Condition(f"+{within.sql}", within.values) if within else Condition()
        for row in self._db.execute(
            f"SELECT {_COLUMNS} FROM {_ROWS} WHERE {chosen.sql}", chosen.values
        ):
            self.found[row[0]] = Candidate._make(row)

    def _first_passages(self, numbers: Iterable[int]) -> dict[int, int]:
        chosen = among("number", set(numbers))
        query = f"SELECT number, min(passage) FROM passages WHERE {chosen.sql} GROUP BY number"
        return dict(self._db.execute(query, chosen.values))

    def _turns_near(self, numbers: Iterable[int]) -> dict[int, tuple[int, int, int]]:
        """In the order of `_LENT`, with 0 where there is no such turn."""
        chosen, near = among("documents.number", numbers), {}
        rows = self._db.execute(f"{_NEAR} {chosen.sql}", chosen.values)
        for number, after, following, before, answer, second, role in rows:
            if role == "user" and after and answer != number:
                after, second = answer, following
            near[number] = after or 0, second or 0, before or 0
            if not before:
                self.opens_session.add(number)
        return near

    def _latest_in(self, period: Period) -> list[int]:
        within = Condition("time >= ? AND time < ? AND act = ''", period) & self._allowed
        query = f"SELECT number FROM documents WHERE {within.sql} ORDER BY time DESC LIMIT ?"
        rows = self._db.execute(query, [*within.values, _LATEST_OF_A_PERIOD])
        return [number for (number,) in rows]
