"""Gathers what is worth ranking: the best matches, the turns near them and the days asked for."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from total_recall.core.origin import PASTE_NAME, Origin
from total_recall.store.document import Kind
from total_recall.store.search.database import Condition, among
from total_recall.store.search.lookup import turn_beside
from total_recall.store.search.question import Period, Question

# An answer rarely repeats the question's words, so a match lends a share to the turns near it.
_LENT = {1: 0.7, 2: 0.3, -1: 0.5}
# In words. A longer turn speaks for itself, and borrows less.
_SHORT = 50
_LATEST_OF_A_PERIOD = 200

# The user's rule or preference, or a message in which the observer found one.
_STATES_A_RULE = """origin = 'user' AND (type IN ('rule', 'preference') OR EXISTS (
    SELECT 1 FROM links WHERE relation = 'rule from' AND target = documents.id
))"""
_OPENS_SESSION = Condition(f"kind = 'message' AND {turn_beside(-1)} IS NULL")


class Candidate(NamedTuple):
    number: int
    kind: Kind
    time: int | None
    origin: Origin
    importance: float
    status: str
    voice: str
    names_a_time: bool
    # A message's session. Anything else stands alone.
    conversation: str | int
    shortness: float
    states_a_rule: bool
    is_pasted: bool


_WORKED_OUT = {
    "conversation": "CASE kind WHEN 'message' THEN session ELSE number END",
    "shortness": f"min(1, {_SHORT}.0 / (words + 1))",
    "states_a_rule": _STATES_A_RULE,
    "is_pasted": f"speaker = '{PASTE_NAME}'",
}
_COLUMNS = ", ".join(_WORKED_OUT.get(field, field) for field in Candidate._fields)


class Candidates:
    """Everything is by its number in the index."""

    def __init__(self, db: sqlite3.Connection, question: Question, allowed: Condition) -> None:
        self._db = db
        self._lends = not question.is_lookup
        self._allowed = allowed
        self.found: dict[int, Candidate] = {}
        self.matches: set[int] = set()
        # For each match: the turns near it, with the share of its score that each borrows.
        self.loans: dict[int, list[tuple[int, float]]] = {}
        self.opens_session: set[int] = set()
        # So that "what did we do yesterday?" finds something, though no word of it matches.
        self._add(number for period in question.periods for number in self._latest_in(period))

    def add_matches(self, numbers: Iterable[int]) -> None:
        new = set(numbers) - self.matches
        self.matches |= new
        near = self._turns_near(new) if self._lends else {}
        follow_a_turn = {
            turn if steps > 0 else match
            for match, turns in near.items()
            for turn, steps in zip(turns, _LENT, strict=True)
            if turn
        }
        self._add(new.union(*near.values()), follow_a_turn)
        for match, turns in near.items():
            # Before a paste stand only the words that hand it over.
            is_pasted = match in self.found and self.found[match].is_pasted
            self.loans[match] = [
                (turn, share * self.found[turn].shortness)
                for turn, (steps, share) in zip(turns, _LENT.items(), strict=True)
                if turn in self.found and (steps > 0 or not is_pasted)
            ]

    def _add(self, numbers: Iterable[int], follow_a_turn: Iterable[int] = ()) -> None:
        new = {number for number in numbers if number not in self.found}
        chosen = among("number", new) & self._allowed
        query = f"SELECT {_COLUMNS} FROM documents WHERE {chosen.sql}"
        for row in self._db.execute(query, chosen.values):
            self.found[row[0]] = Candidate._make(row)
        chosen = among("number", new.difference(follow_a_turn)) & _OPENS_SESSION
        rows = self._db.execute(f"SELECT number FROM documents WHERE {chosen.sql}", chosen.values)
        self.opens_session.update(number for (number,) in rows)

    def _turns_near(self, numbers: Iterable[int]) -> dict[int, list[int]]:
        """In the order of `_LENT`, with 0 where there is no such turn."""
        chosen = among("number", numbers)
        columns = ", ".join(f"coalesce({turn_beside(steps)}, 0)" for steps in _LENT)
        query = f"SELECT number, {columns} FROM documents WHERE {chosen.sql} AND kind = 'message'"
        return {number: turns for number, *turns in self._db.execute(query, chosen.values)}

    def _latest_in(self, period: Period) -> list[int]:
        within = Condition("time >= ? AND time < ?", period) & self._allowed
        query = f"SELECT number FROM documents WHERE {within.sql} ORDER BY time DESC LIMIT ?"
        rows = self._db.execute(query, [*within.values, _LATEST_OF_A_PERIOD])
        return [number for (number,) in rows]
