"""The Markdown files of notes: working memory, and a file per day in the archive.

A change leaves every other line as it is.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, partial
from pathlib import Path

from total_recall.core.text.display import count_tokens, digest, one_line
from total_recall.core.text.encoding import read_or_skip, read_text
from total_recall.core.text.keywords import UNSPACED_GRAMMAR, everyday_stems
from total_recall.core.text.redact import has_private_key, storable, storable_lines
from total_recall.core.text.words import STOPWORDS, UNSPACED, gist, stem, words
from total_recall.core.workspace.home import Layout
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Warn
from total_recall.store.notes.note import (
    ICONS,
    Note,
    note_words,
    parse_day,
    parse_note,
    split_speaker,
    split_tags,
    written_day,
)

_DAY_HEADER = re.compile(
    r"(?i)(?:#+ *|\**)(?:(?:original )?date\**: *\**)?"
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?)(?:\W.{0,20})?"
)
# The same in other spellings, as in "Date: 7 April 2031" or "## April 7, 2031".
_OTHER_HEADER = re.compile(
    r"(?i)(?:(?:#{1,6} |\*\*)?date\**:\**|#{1,6}) *"
    r"((?:[^\W\d]{3,9}[.,]{0,2} ){0,2}\d[\w ,./-]{3,28})\**"
)
_BULLET = re.compile(r"\s*[-*+]\s")
# Headings, rules, and the bookkeeping lines of the shell version's archives.
_STRUCTURE = re.compile(r"#|---+$|```|\*\*[\w ]{1,20}\*\*: ")
# How a hook ends.
REFERENCE = r"\[ref: archive/\S+\]"
_ARCHIVE_ID = re.compile(r"## ((?:OBS|CHUNK)-\S+)")

HEADER_TOKENS = count_tokens("\nDate: 2031-04-08\n")

_PUNCTUATION = ".,;:!?()[]{}<>\"'“”‘’«»*`…"


@dataclass
class Entry:
    """A note with the lines indented under it. They move together."""

    note: Note
    start: int
    lines: list[str]
    children: list[Note] = field(default_factory=list)

    @property
    def notes(self) -> list[Note]:
        return [self.note, *self.children]

    @property
    def is_managed(self) -> bool:
        """Prose and plain bullets are the user's own, and stay where they are, as secrets do."""
        pairs = zip(self.notes, self.lines, strict=False)
        if any(note.text != note_words(line) for note, line in pairs):
            return False
        first = self.lines[0]
        # Tags on a line of their own would pass to the next note if this one moved.
        return is_marked(first) and self.note.tags == split_tags(first)[1]


def is_marked(line: str) -> bool:
    """Whether a line is a whole bullet of ours or of the shell version."""
    bullet = _BULLET.match(line)
    if not bullet or line.count("<!--") != line.count("-->"):
        return False
    has_icon = line[bullet.end() :].lstrip()[:1] in ICONS
    return has_icon or "type" in split_tags(line)[1] or bool(re.search(REFERENCE, line))


def read_entries(text: str, day: date | None = None) -> list[Entry]:
    """`day` holds until the first day header."""
    lines = text.split("\n")
    # A note is cleaned by itself, but a private key or a private span may cover many.
    is_covered = has_private_key(text) or re.search(r"(?i)< {0,3}/ {0,3}private", text)
    shown = storable_lines(text).split("\n") if is_covered else lines
    entries: list[Entry] = []
    pending: dict[str, str] = {}
    for number in range(_preamble_length(lines), len(lines)):
        line, words = lines[number].rstrip("\r"), shown[number].rstrip("\r")
        bare = line.strip()
        last = entries[-1] if entries else None
        if header := header_day(bare):
            day = header
        elif archive_id := _ARCHIVE_ID.match(bare):
            pending = {"id": archive_id[1]}
        elif bare.startswith("<!--") and bare.endswith("-->"):
            pending |= split_tags(bare)[1]
        elif bare and line[0] in " \t" and last and last.start + len(last.lines) == number:
            last.lines.append(line)
            last.children.append(parse_note(words, day, _inherited(last.note)))
        elif bare and not _STRUCTURE.match(bare):
            note = parse_note(words, day, pending) if pending else _lone_note(words, day)
            entries.append(Entry(note, number, [line]))
            pending = {}
    return entries


def read_notes(text: str, day: date | None = None) -> list[Note]:
    notes = (note for entry in read_entries(text, day) for note in entry.notes)
    return [note for note in notes if note.text]


def header_day(line: str) -> date | None:
    if line[:1] not in "Dd#*":
        return None
    line = " ".join(line.split())
    header = _DAY_HEADER.fullmatch(line) or _OTHER_HEADER.fullmatch(line)
    return written_day(header[1]) if header else None


def unclear_days(text: str) -> list[str]:
    """What is wrong with each header that is meant as a day, but names none or two."""
    return [
        f"line {number}: {line.strip()!r} does not name one day; write it like `Date: 2031-04-08`"
        for number, line in enumerate(text.split("\n"), 1)
        if line[:1] in "Dd#*" and (header := _OTHER_HEADER.fullmatch(line.strip()))
        if re.match(r"\d+([-/.])\d+\1\d\d", header[1]) and not header_day(line.strip())
    ]


def add_lines(text: str, additions: Iterable[tuple[date, str]], *, title: str) -> str:
    """File each line at the end of its day, and a new day in its place among the others."""
    by_day = defaultdict(list)
    for day, line in additions:
        by_day[day].append(line)
    if not by_day:
        return text
    lines = (text if text.strip() else f"# {title}\n\n---\n").removesuffix("\n").split("\n")
    headers = _day_headers(lines)
    ends = dict(zip(headers, [*list(headers)[1:], len(lines)], strict=False))
    sections = {day: ends[number] for number, day in headers.items()}
    inserts: dict[int, list[str]] = defaultdict(list)
    for day in sorted(by_day):
        position = sections.get(day) or next(
            (number for number in headers if headers[number] > day), len(lines)
        )
        while 0 < position < len(lines) and not lines[position - 1].strip():
            position -= 1
        inserts[position] += by_day[day] if day in sections else ["", f"Date: {day}", *by_day[day]]
    for position in sorted(inserts, reverse=True):
        lines[position:position] = inserts[position]
    return "\n".join(lines) + "\n"


def replace_entries(text: str, replacements: Mapping[int, tuple[Entry, list[str]]]) -> str:
    """Put other lines, or none, in the place of entries. A day left empty loses its header."""
    lines = text.split("\n")
    was_empty = {day for day, _, _ in _empty_days(lines)}
    for start in sorted(replacements, reverse=True):
        entry, new_lines = replacements[start]
        lines[start : start + len(entry.lines)] = new_lines
    for day, start, end in reversed(_empty_days(lines)):
        if day not in was_empty:
            del lines[start:end]
    return "\n".join(lines).rstrip("\n") + "\n"


@lru_cache(maxsize=8192)
def _lone_note(line: str, day: date | None) -> Note:
    """One run reads working memory several times, and few of its lines change in between."""
    return parse_note(line, day, {})


def _day_headers(lines: list[str]) -> dict[int, date]:
    days = (
        (number, header_day(line.strip()))
        for number, line in enumerate(lines)
        if not line.startswith("**O")
    )
    return {number: day for number, day in days if day}


def _empty_days(lines: list[str]) -> list[tuple[date, int, int]]:
    headers = _day_headers(lines)
    spans = zip(headers, [*list(headers)[1:], len(lines)], strict=False)
    return [
        (headers[start], start, end)
        for start, end in spans
        if not any(map(str.strip, lines[start + 1 : end]))
    ]


def _preamble_length(lines: list[str]) -> int:
    """A title and a few lines about the file, closed by `---`."""
    if lines[0].startswith("# "):
        for number, line in enumerate(lines[:10]):
            if line.strip() == "---":
                return number + 1
            if _BULLET.match(line):
                break
    return 0


def _inherited(parent: Note) -> dict[str, str]:
    return {key: parent.tags[key] for key in ("project", "origin") if key in parent.tags}


def working_notes(paths: Layout, warn: Warn | None = None) -> list[Note]:
    """With `warn`, a refused file is named and has none."""
    path = paths.observations
    return read_notes(read_or_skip(path, warn) if warn else read_text(path))


def archive_files(paths: Layout) -> list[Path]:
    """Ours and the shell version's."""
    decayed = paths.memory / "archived-observations.md"
    return [*sorted(paths.archive.glob("*/*.md")), *([decayed] if decayed.exists() else [])]


def archived_notes(path: Path) -> list[Note]:
    return read_notes(read_text(path), parse_day(path.stem))


def add_to_working_memory(plan: Plan, paths: Layout, lines: list[tuple[date, str]]) -> None:
    if lines:
        plan.edit(paths.observations, partial(with_lines, lines=lines))
        plan.append(paths.seen_notes, "".join(f"Date: {day}\n{line}\n" for day, line in lines))


def with_lines(text: str, lines: list[tuple[date, str]]) -> str:
    return add_lines(text, lines, title="Observations Log")


def add_to_archive(plan: Plan, paths: Layout, lines: Iterable[tuple[date, str]]) -> None:
    by_day = defaultdict(list)
    for day, line in lines:
        by_day[day].append((day, line))
    for day, additions in by_day.items():
        path, title = paths.archived_notes(day), f"Archived Observations — {day}"
        read_text(path)  # with our lines in it, a refused file would have two encodings
        plan.edit(path, partial(add_lines, additions=additions, title=title))
        plan.growing.add(path)


def line_tokens(lines: Iterable[str]) -> int:
    return sum(count_tokens(f"{split_tags(line)[0]}\n") for line in lines)


def visible_tokens(entries: Sequence[Entry]) -> int:
    days = {entry.note.day for entry in entries}
    return sum(line_tokens(entry.lines) for entry in entries) + HEADER_TOKENS * len(days)


def by_project(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    projects = defaultdict(list)
    for entry in entries:
        projects[entry.note.project].append(entry)
    return projects


def statement(note: Note) -> str:
    # Only a note made from a message opens with its speaker. In others that is the subject.
    return copyable(split_speaker(note.text)[1] if note.sources else note.text)


def copyable(text: str) -> str:
    """Fit to go into another file. A note that was typed by hand may hold a secret."""
    return one_line(storable(re.sub(REFERENCE, "", text)))


def key(project: str, text: str) -> str:
    """Stands for a statement in state files, which hold no words."""
    return digest(project, gist(text), length=10)


@lru_cache(maxsize=20_000)
def keywords(text: str) -> Mapping[str, str]:
    """The words that could name a subject, in order: each one's stem, and how it is written."""
    found: dict[str, str] = {}
    for piece in UNSPACED_GRAMMAR.sub(" ", text).split():
        written, parts = piece.strip(_PUNCTUATION), words(piece)
        if len(parts) > 1 and written.isascii():  # WB-12, src/main.py
            found.setdefault(written.lower(), written)
            continue
        for word in parts:
            if _is_specific(word):
                found.setdefault(stem(word), written if written.casefold() == word else word)
    return found


def readable(written: Iterable[str]) -> list[str]:
    """Chinese and Japanese keywords are overlapping pairs of characters. Join them up again."""
    joined: list[str] = []
    for word in written:
        if joined and joined[-1][-1] == word[0] and re.fullmatch(f"[{UNSPACED}]{{2}}", word):
            joined[-1] += word[1]
        else:
            joined.append(word)
    return joined


def _is_specific(word: str) -> bool:
    is_long_enough = len(word) > 2 or not word.isascii()
    return is_long_enough and word not in STOPWORDS and stem(word) not in everyday_stems()
