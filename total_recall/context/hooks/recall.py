"""The few memories, usually none, that clearly bear on a prompt by the rare words they share."""

import json
import math
import re
import sqlite3
import time
from contextlib import closing

from total_recall.agents.hooks import Event
from total_recall.context.hooks.prepared import NOT_THE_USER
from total_recall.core import limits
from total_recall.core.text.display import (
    as_outside,
    clip_tokens,
    one_line,
    shorten,
    without_context,
)
from total_recall.core.text.terms import query_terms, stems_of
from total_recall.core.text.words import STOPWORDS, word_set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SENTENCE_END = r"(?<=[.!?])\s+|(?<=[。！？])|\n+"
_ADDRESS, _HIRAGANA = re.compile(r"https?://[!-~]+"), re.compile("[\u3040-\u309f]")
# A longer memory is judged, and shown, by its best sentence.
_WHOLE_CHARACTERS = 400
# A small store says little about which words are rare, so it counts as part of a larger one.
_ASSUMED_DOCUMENTS = 1000
_ASSUMED_HOLDERS = 3
# What people say in a request, whatever it is about.
_EVERYDAY = STOPWORDS | word_set("""
    add ahead always ask back bad best better big bit call carry change check come continue
    different end explain find first fix get give go good great happen help idea keep know last
    like list little long look lot make maybe mean need new next now ok okay one part put right
    say see seem short show small start step sure take tell thank thanks thing things think three
    time today try two use used uses using want way well work write wrong yes
""")

# The shared words must be this much of a sentence of the prompt, by their rarity.
_SHARE_OF_SENTENCE = 0.38
# Just two of them must also be this much of the memory.
_SHARE_OF_MEMORY = 0.2
# They must be too rare to meet by chance, by a margin that grows with the number of sentences.
_MARGIN = 1.5
# One word is enough if a question asks about nothing else, and this few documents hold it.
_HOLDERS_OF_A_NAME = 5

_COUNTED_HOLDERS = 50
_RAREST_TERMS = 16
_POSTINGS = 2500
_CANDIDATES = 20

_LINE_TOKENS = 120
_NEAR_THE_BEST = 0.75

# An earlier request is the same one if this much of its words come again.
_SHARE_OF_REQUEST = 0.4
_SESSIONS_OF_A_CHORE = 2
_TURNS_TO_AN_ANSWER = 60
_ASKED_CHARACTERS, _ANSWER_CHARACTERS = 90, 520
_ANSWER_SENTENCES = 60

_HOLDERS = f"""
    SELECT count(*), min(rowid) FROM (
        SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY rowid DESC LIMIT {_COUNTED_HOLDERS}
    )"""
_POSTINGS_OF_TERM = "SELECT rowid, ? AS weight FROM terms WHERE terms MATCH ?"
_BEST = f"""
    SELECT id, kind, time, origin, sources, session, line,
        (SELECT substr(text, start + 1, length) FROM texts WHERE number = documents.number)
            AS text
    FROM (
        SELECT rowid AS found, sum(weight) AS shared FROM ({{postings}})
        GROUP BY rowid HAVING shared > ?
    ) CROSS JOIN passages ON passage = found CROSS JOIN documents USING (number)
    WHERE status = 'active' AND replaced_by = '' AND project IN ('', ?)
        AND (audience IS NULL OR audience = ?) AND (
        kind IN ('observation', 'node') OR (
            kind = 'message' AND type = 'user' AND origin = 'user' AND session != ? AND NOT EXISTS (
                SELECT 1 FROM links CROSS JOIN documents AS note USING (number)
                WHERE relation = 'cites' AND target = +documents.id
                    AND (note.status = 'deprecated' OR note.replaced_by != '')
            )
        )
    )
    ORDER BY shared DESC, kind = 'message', time DESC LIMIT {_CANDIDATES}"""
_AFTER = f"""
    SELECT type, origin, (SELECT text FROM texts WHERE number = documents.number) AS text
    FROM documents INDEXED BY by_session
    WHERE session = ? AND (time, line) > (?, ?) AND project IN ('', ?)
        AND kind = 'message' AND act = '' AND status = 'active'
        AND (type = 'assistant' OR origin != 'external')
    ORDER BY time, line LIMIT {_TURNS_TO_AN_ANSWER}"""


class Passage:
    def __init__(self, text: str, score: float) -> None:
        self.text, self.score = text, score


class Prompt:
    def __init__(self, text: str) -> None:
        sentences = [_terms(sentence) for sentence in re.split(_SENTENCE_END, text)]
        every = [term for terms in sentences for term in terms]
        self._stems = dict(zip(every, stems_of(every), strict=True))
        self.terms = list({stem: term for term, stem in self._stems.items()}.values())
        self._sentences = [set(stems_of(terms)) for terms in sentences if len(terms) > 1]
        self._weights: dict[str, float] = {}
        self._chance = 0.0
        self._pages = set(_ADDRESS.findall(text))
        self._asks_one_thing = len(self.terms) == 1 and text.rstrip().endswith(("?", "？"))

    def weigh(self, holders: dict[str, int], size: int) -> None:
        """`holders` says how many of the `size` documents hold each term."""
        size += _ASSUMED_DOCUMENTS
        self._weights = {
            self._stems[term]: math.log(size / (count + _ASSUMED_HOLDERS))
            for term, count in holders.items()
        }
        # The weight at which one document in the store would share some words by chance.
        self._chance = math.log(size)
        self._asks_one_thing &= sum(holders.values()) <= _HOLDERS_OF_A_NAME

    def least_weight(self) -> float:
        """A document that shares less need not be read."""
        return 0 if self._asks_one_thing else self._chance

    def weight(self, term: str) -> float:
        return self._weights[self._stems[term]]

    def best_passage(self, text: str) -> Passage | None:
        parts = [text] if len(text) <= _WHOLE_CHARACTERS else re.split(_SENTENCE_END, text)
        score, part = max((self._score(part), part) for part in parts)
        return Passage(part, score) if score else None

    def repeats(self, request: str) -> bool:
        """Not if each names a page of its own, such as a pull request."""
        stems, pages = set(stems_of(_terms(request))), set(_ADDRESS.findall(request))
        if pages and self._pages and not pages & self._pages:
            return False
        return len(stems & self._weights.keys()) >= _SHARE_OF_REQUEST * len(stems)

    def gist_of(self, answer: str) -> str:
        """Its opening, and the sentences that bear most on the prompt. Nothing if none does."""
        parts = [part for part in re.split(_SENTENCE_END, answer) if part and _terms(part)]
        parts = [one_line(part.replace("**", "")) for part in parts[:_ANSWER_SENTENCES]]
        weights = [self._total(self._weights.keys() & stems_of(_terms(part))) for part in parts]
        if max(weights, default=0) < self.least_weight():
            return ""
        chosen, room = [], _ANSWER_CHARACTERS
        for place in sorted(range(len(parts)), key=lambda at: (at > 0, -weights[at])):
            if (not place or weights[place]) and len(parts[place].encode()) <= room:
                chosen.append(place)
                room -= len(parts[place].encode())
        return " ".join(parts[place] for place in sorted(chosen))

    def _score(self, passage: str) -> float:
        """Zero unless it clears the bar."""
        stems = set(stems_of(_terms(passage)))
        if self._asks_one_thing:
            return self._total(self._weights.keys() & stems)
        least = self._chance + _MARGIN * (1 + math.log(len(self._sentences) or 1))
        least_shared = 2 if _SHARE_OF_MEMORY * len(stems) <= 2 else 3
        for sentence in self._sentences:
            shared = sentence & stems
            if len(shared) >= least_shared:
                bar = max(least, _SHARE_OF_SENTENCE * self._total(sentence))
                if self._total(shared) >= bar:
                    return self._total(self._weights.keys() & stems)
        return 0

    def _total(self, stems: set[str]) -> float:
        return sum(map(self._weights.__getitem__, stems))


def _terms(text: str) -> list[str]:
    """Hiragana spell Japanese grammar, and the parts of an address are the same in many."""
    terms = query_terms(_ADDRESS.sub(" ", text))
    return [term for term in terms if term not in _EVERYDAY and not _HIRAGANA.search(term)]


def related_lines(event: Event, head: "dict[str, Any]") -> list[str]:
    text = without_context(event.text("prompt"))
    prompt = Prompt(clip_tokens(re.sub("</?hook_context>", "", text), limits.PROMPT_TOKENS))
    if not (head["memories_per_prompt"] and prompt.terms):
        return []
    with closing(_connect(head["index"])) as db:
        (size,) = db.execute("SELECT coalesce(max(passage), 0) FROM passages").fetchone()
        holders = {term: _holders(db, term, size) for term in prompt.terms}
        prompt.weigh(holders, size)
        rows = _candidates(db, event, prompt, holders)
        scored = [(prompt.best_passage(row["text"]), row) for row in rows]
        hits = [(passage, row) for passage, row in scored if passage]
        hits.sort(key=lambda hit: -hit[0].score)
        # A note stands for the message that it cites, and a node for the note.
        cited = {source for _, row in hits for source in json.loads(row["sources"] or "[]")}
        hits = [hit for hit in hits if hit[0].score >= _NEAR_THE_BEST * hits[0][0].score]
        requests = [row for _, row in hits if row["kind"] == "message" and row["id"] not in cited]
        answers = _answers(db, event, prompt, requests, head)
    lines = {
        passage.text.casefold(): _line(passage.text, row, head)
        for passage, row in hits
        if row["kind"] != "message" and row["id"] not in cited
    }
    return [*lines.values(), *answers][: head["memories_per_prompt"]]


def _answers(
    db: sqlite3.Connection,
    event: Event,
    prompt: Prompt,
    requests: list[sqlite3.Row],
    head: "dict[str, Any]",
) -> list[str]:
    """The answer to the likest request. What is asked in many sessions is a chore, with none."""
    if not requests or len({row["session"] for row in requests}) >= _SESSIONS_OF_A_CHORE:
        return []
    request, answer = requests[0], ""
    if not prompt.repeats(request["text"]):
        return []
    place = request["session"], request["time"], request["line"], _storable(event.project)
    for turn in db.execute(_AFTER, place):
        if turn["type"] == "user":
            break
        answer = turn["text"] if turn["origin"] == "agent" else ""
    if not (told := prompt.gist_of(answer)):
        return []
    asked = shorten(one_line(request["text"]), _ASKED_CHARACTERS)
    return [f"- {_day(request, head)} Asked “{asked}”, an agent answered: {told}"]


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _day(row: sqlite3.Row, head: "dict[str, Any]") -> str:
    moment = time.gmtime((row["time"] or 0) + head["utc_offset"])
    return time.strftime("%Y-%m-%d", moment) if row["time"] else "undated"


def _connect(path: str) -> sqlite3.Connection:
    """Readers of a write-ahead log wait for no writer."""
    escaped = "".join(f"%{ord(sign):02x}" if sign in "%?#" else sign for sign in path)
    db = sqlite3.connect(f"file:{escaped}?mode=rw", 0.05, isolation_level=None, uri=True)
    db.row_factory = sqlite3.Row
    db.executescript("PRAGMA query_only = ON; BEGIN")
    return db


def _holders(db: sqlite3.Connection, term: str, size: int) -> int:
    """How many documents hold a term. For a common one it is judged by the latest of them."""
    count, earliest = db.execute(_HOLDERS, [f'"{term}"']).fetchone()
    return int(count if count < _COUNTED_HOLDERS else count * size / (size - earliest + 1))


def _candidates(
    db: sqlite3.Connection, event: Event, prompt: Prompt, holders: dict[str, int]
) -> list[sqlite3.Row]:
    values: list[object] = []
    postings = 0
    for term in sorted(filter(holders.get, holders), key=holders.__getitem__)[:_RAREST_TERMS]:
        if (postings := postings + holders[term]) <= _POSTINGS:
            values += [prompt.weight(term), f'"{term}"']
    if not values:
        return []
    query = _BEST.format(postings=" UNION ALL ".join([_POSTINGS_OF_TERM] * (len(values) // 2)))
    asking = (event.project, json.dumps([f"agent={event.host}"]), event.session)
    return db.execute(query, [*values, prompt.least_weight(), *map(_storable, asking)]).fetchall()


def _line(text: str, row: sqlite3.Row, head: "dict[str, Any]") -> str:
    text, as_user = clip_tokens(one_line(text), _LINE_TOKENS), f"{head['user_name']}: "
    if row["origin"] == "agent" and text.startswith(as_user):
        text = f"{NOT_THE_USER}: {text.removeprefix(as_user)}"
    return f"- {_day(row, head)} {as_outside(text) if row['origin'] == 'external' else text}"
