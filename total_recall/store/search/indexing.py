"""Brings the index into line with the files that have changed."""

import hashlib
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.errors import explain
from total_recall.core.text.passages import passages
from total_recall.core.text.terms import index_terms
from total_recall.core.text.values import batches
from total_recall.core.text.words import word_set, words
from total_recall.core.workspace.files import size_in
from total_recall.core.workspace.home import Workspace, progress
from total_recall.store.actions import only_looked
from total_recall.store.database import FIELDS, compact
from total_recall.store.document import Document
from total_recall.store.kinds import kind_named
from total_recall.store.notes.note import split_speaker
from total_recall.store.search.conditions import (
    LIST_PLACES,
    Condition,
    File,
    as_tag,
    select,
    sql_text,
)

_TIME_WORDS = word_set("""
    yesterday today tonight tomorrow ago recently years months weeks
    monday tuesday wednesday thursday friday saturday sunday
    mondays tuesdays wednesdays thursdays fridays saturdays sundays
    january february march april june july august september october november december
""") | {str(year) for year in range(1900, 2100)}
_SPANS = word_set("night week weekend month year spring summer fall autumn winter")
_STEPS = word_set("last next this")

# These are found by their words alone, as is a command that only looked at something.
_WITHOUT_MEANING = ("edit", "pull-request")

_DOCUMENTS_PER_INSERT = 1000
_BULK_DOCUMENTS = 10_000
_BYTES_PER_COMMIT = 16 * 2**20
_TEXT_PLACE = Document._fields.index("text")


class Cues(NamedTuple):
    voice: str  # who speaks, as a question would name them
    words: int
    names_a_time: bool


def cues_of(document: Document, terms: list[str]) -> Cues:
    is_note = document.kind == "observation"
    speaker = split_speaker(document.text)[0] if is_note else document.speaker
    return Cues(" ".join(words(speaker)), len(terms), _names_a_time(terms, set(terms)))


def _passages(document: Document) -> Iterator[tuple[int, str, int | None]]:
    """The start and the text of each, and the key of its vector if it is to have one."""
    text, act = document.text, document.act
    has_meaning = act not in _WITHOUT_MEANING and not (act == "command" and only_looked(text))
    # A command is short, and half of one is of no use.
    for place, (start, end) in enumerate([(0, len(text))] if act == "command" else passages(text)):
        part, key = text[start:end], None
        if has_meaning and place < limits.EMBEDDED_PASSAGES:
            hashed = hashlib.blake2b(part.encode(errors="replace"), digest_size=8).digest()
            key = int.from_bytes(hashed, signed=True)
        yield start, part, key


def _names_a_time(terms: list[str], vocabulary: set[str]) -> bool:
    if not _TIME_WORDS.isdisjoint(vocabulary):
        return True
    return not _SPANS.isdisjoint(vocabulary) and any(
        step in _STEPS and span in _SPANS for step, span in pairwise(terms)
    )


def update(
    db: sqlite3.Connection, workspace: Workspace, changed: Mapping[str, File | None]
) -> None:
    """None stands for a file that is gone. A file is committed whole or not at all."""
    uncommitted = 0
    with db, progress("Indexing", len(changed)) as advance:
        db.execute("BEGIN IMMEDIATE")
        before = _last_number(db)
        for name, file in sorted(changed.items()):
            if uncommitted > _BYTES_PER_COMMIT:
                db.commit()
                db.execute("BEGIN IMMEDIATE")
                uncommitted = 0
            if not (file and _read(db, workspace, name, file)):
                _replace(db, name, ())
                db.execute("DELETE FROM files WHERE name = ?", [name])
            uncommitted += size_in(file.version) if file else 0
            advance(1)
        if _last_number(db) - before > max(_BULK_DOCUMENTS, before // 4):
            # A bulk load leaves each term's documents in several lists, which slows every search.
            db.execute("INSERT INTO terms (terms) VALUES ('optimize')")
            db.commit()
            with suppress(sqlite3.OperationalError):  # it only gives back a tenth of the room
                compact(db)


def _read(db: sqlite3.Connection, workspace: Workspace, name: str, file: File) -> bool:
    try:
        saved = kind_named(file.kind).index(workspace, Path(file.path), _IndexedFile(db, name))
    except OSError as error:
        workspace.warn(f"left out of the index: {explain(error)}")
        return False
    db.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", [name, file.version, file.kind, saved])
    return True


class _IndexedFile:
    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._db, self._name = db, name
        (saved,) = db.execute("SELECT max(saved) FROM files WHERE name = ?", [name]).fetchone()
        self.saved: str = saved or ""

    def replace(self, documents: Iterable[Document]) -> None:
        _replace(self._db, self._name, documents)

    def extend(self, documents: Iterable[Document]) -> None:
        _insert(self._db, map(_storable, documents))


def _replace(db: sqlite3.Connection, name: str, documents: Iterable[Document]) -> None:
    """Make these the documents of a file. Those that it had before stay untouched."""
    stale = defaultdict(list)
    for number, document in select(db, Condition("file = ?", [name])).items():
        stale[document].append(number)

    def new() -> Iterator[Document]:
        for document in map(_storable, documents):
            if numbers := stale.get(document):
                numbers.pop()
            else:
                yield document

    _insert(db, new())
    _delete(db, {number: document for document, numbers in stale.items() for number in numbers})


def _insert(db: sqlite3.Connection, documents: Iterator[Document]) -> None:
    number, passage = _last_number(db), _last_number(db, "passages")
    blanks = ", ".join("?" * (1 + len(FIELDS) + len(Cues._fields)))
    for batch in batches(documents, _DOCUMENTS_PER_INSERT):
        rows, texts, parts, terms, links = [], [], [], [], []
        for document in batch:
            number, every = number + 1, []
            for start, part, key in _passages(document):
                passage, found = passage + 1, index_terms(part)
                parts.append((passage, number, start, len(part), key))
                terms.append((passage, " ".join(found)))
                every += found
            rows.append((number, *_columns(document), *cues_of(document, every)))
            texts.append((number, document.text))
            links += _links(number, document)
        db.executemany(f"INSERT INTO documents VALUES ({blanks})", rows)
        db.executemany("INSERT INTO texts VALUES (?, ?)", texts)
        db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?)", parts)
        db.executemany("INSERT INTO terms (rowid, text) VALUES (?, ?)", terms)
        db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?)", links)


def _last_number(db: sqlite3.Connection, table: str = "documents") -> int:
    query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?"
    return int(db.execute(query, [table]).fetchone()[0])


def _delete(db: sqlite3.Connection, documents: Mapping[int, Document]) -> None:
    for number, document in sorted(documents.items()):
        db.execute("DELETE FROM documents WHERE number = ?", [number])
        db.execute("DELETE FROM texts WHERE number = ?", [number])
        query = "SELECT passage, start, start + length FROM passages WHERE number = ?"
        for passage, start, end in db.execute(query, [number]).fetchall():
            # The table keeps no copy of the terms, so it must be told which they were.
            db.execute(
                "INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)",
                [passage, " ".join(index_terms(document.text[start:end]))],
            )
        db.execute("DELETE FROM passages WHERE number = ?", [number])
        db.executemany(
            "DELETE FROM links WHERE (relation, target, number) = (?, ?, ?)",
            _links(number, document),
        )


def _columns(document: Document) -> Iterable[object]:
    columns: list[object] = list(document)
    for place in LIST_PLACES:
        columns[place] = json.dumps(columns[place]) if columns[place] else None
    del columns[_TEXT_PLACE]
    return columns


def _links(number: int, document: Document) -> list[tuple[str, str, int]]:
    relations = ("cites", "rule from") if document.type in ("rule", "preference") else ("cites",)
    return [
        *((how, sql_text(source), number) for source in document.sources for how in relations),
        *(("tagged", sql_text(as_tag(tag)), number) for tag in document.tags),
        *([("replaced by", document.replaced_by, number)] if document.replaced_by else []),
    ]


def _storable(document: Document) -> Document:
    if "".join([value for value in document if type(value) is str]).isascii():
        return document
    return Document._make(sql_text(value) if type(value) is str else value for value in document)
