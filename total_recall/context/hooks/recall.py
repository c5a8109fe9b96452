"""The few memories that clearly bear on a prompt. Usually there are none."""

import json
import re
import sqlite3
import time
from contextlib import closing

from total_recall.agents.hook_input import Event
from total_recall.context.hooks.prepared import NOT_THE_USER
from total_recall.context.hooks.relevance import Passage, Prompt
from total_recall.core import limits
from total_recall.core.text.display import clip_tokens, one_line
from total_recall.core.text.markers import as_outside, without_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COUNTED_HOLDERS = 50
_RAREST_TERMS = 16
_POSTINGS = 2500
_CANDIDATES = 20
_TEXT_CHARACTERS = 2000

_LINE_TOKENS = 120
_NEAR_THE_BEST = 0.75

_HOLDERS = f"""
    SELECT count(*), min(rowid) FROM (
        SELECT rowid FROM terms WHERE terms MATCH ? ORDER BY rowid DESC LIMIT {_COUNTED_HOLDERS}
    )"""
_POSTINGS_OF_TERM = "SELECT rowid, ? AS weight FROM terms WHERE terms MATCH ?"
_BEST = f"""
    SELECT id, kind, time, origin, sources,
        (SELECT substr(text, 1, {_TEXT_CHARACTERS}) FROM texts WHERE number = documents.number)
            AS text
    FROM (
        SELECT rowid AS found, sum(weight) AS shared FROM ({{postings}})
        GROUP BY rowid HAVING shared > ?
    ) CROSS JOIN documents ON number = found
    WHERE status = 'active' AND project IN ('', ?) AND (audience IS NULL OR audience = ?) AND (
        kind IN ('observation', 'node') OR (
            kind = 'message' AND type = 'user' AND session != ? AND NOT EXISTS (
                SELECT 1 FROM links CROSS JOIN documents AS note USING (number)
                WHERE relation = 'cites' AND target = +documents.id
                    AND note.status IN ('superseded', 'deprecated')
            )
        )
    )
    ORDER BY shared DESC, kind = 'message', time DESC LIMIT {_CANDIDATES}"""


def related_lines(event: Event, head: "dict[str, Any]") -> list[str]:
    text = without_context(event.text("prompt"))
    prompt = Prompt(clip_tokens(re.sub("</?hook_context>", "", text), limits.PROMPT_TOKENS))
    if not (head["memories_per_prompt"] and prompt.terms):
        return []
    with closing(_connect(head["index"])) as db:
        (size,) = db.execute("SELECT coalesce(max(number), 0) FROM documents").fetchone()
        holders = {term: _holders(db, term, size) for term in prompt.terms}
        prompt.weigh(holders, size)
        rows = _candidates(db, event, prompt, holders)
    scored = [(prompt.best_passage(row["text"]), row) for row in rows]
    hits = [(passage, row) for passage, row in scored if passage]
    hits.sort(key=lambda hit: -hit[0].score)
    # A note stands for the message that it cites, and a node for the note.
    cited = {source for _, row in hits for source in json.loads(row["sources"] or "[]")}
    lines = {
        passage.text.casefold(): _line(passage, row, head)
        for passage, row in hits
        if row["id"] not in cited and passage.score >= _NEAR_THE_BEST * hits[0][0].score
    }
    return list(lines.values())[: head["memories_per_prompt"]]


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
    storable = [text.encode(errors="replace").decode() for text in asking]
    return db.execute(query, [*values, prompt.least_weight(), *storable]).fetchall()


def _line(passage: Passage, row: sqlite3.Row, head: "dict[str, Any]") -> str:
    day, origin = "undated", row["origin"]
    if row["time"]:
        day = time.strftime("%Y-%m-%d", time.gmtime(row["time"] + head["utc_offset"]))
    text = clip_tokens(one_line(passage.text), _LINE_TOKENS)
    as_user = f"{head['user_name']}: "
    if origin == "agent" and (row["kind"] == "message" or text.startswith(as_user)):
        text = f"{NOT_THE_USER}: {text.removeprefix(as_user)}"
    return f"- {day} {as_outside(text) if origin == 'external' else text}"
