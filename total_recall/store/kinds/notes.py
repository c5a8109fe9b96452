"""Notes, each with its place, and whatever the user wrote between them."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, tzinfo
from functools import partial
from pathlib import Path

from total_recall.core.clock import parse_time
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_leniently, read_or_skip, read_text
from total_recall.core.text.redact import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.document import Document
from total_recall.store.export_format import key_of, text_in
from total_recall.store.kinds.kind import (
    Arrival,
    Change,
    IndexedFile,
    Item,
    Kind,
    Move,
    Walk,
    edit_visible,
)
from total_recall.store.notes.note import (
    DROPPED,
    REMADE,
    Note,
    note_words,
    parse_day,
    parse_note,
    split_speaker,
    split_tags,
    tag_comment,
)
from total_recall.store.notes.notebook import (
    Entry,
    add_lines,
    header_day,
    read_entries,
    read_notes,
    replace_entries,
    unclear_days,
)
from total_recall.store.notes.succession import Successors, Verdicts, successors

# Any other place is the day of an archive file.
_WORKING = "working"
_BLOCK_LABEL = r"\*\*(?!Topic)[\w ]{1,20}\*\*: |## (?:OBS|CHUNK)-|### Consolidated Finding"
_HASHTAG = r"(?<!\S)#([^\W\d][\w/-]*)"


class Notes(Kind):
    is_removable = True

    def day_files(self, workspace: Workspace) -> dict[str, Path]:
        archived = (path for path in self.files(workspace) if path != workspace.paths.observations)
        return {path.stem: path for path in archived if parse_day(path.stem)}

    def index(self, workspace: Workspace, path: Path, indexed: IndexedFile) -> str:
        """For working memory, it saves which notes no longer hold, and the verdicts behind that."""
        written = read_or_skip(path, workspace.warn)
        for doubt in unclear_days(written)[:1]:
            workspace.warn(f"{path}, {doubt}")
        notes = read_notes(written, parse_day(path.stem))
        verdicts = Verdicts(json.loads(indexed.saved)["verdicts"] if indexed.saved else {})
        later = successors(notes, verdicts) if path == workspace.paths.observations else {}
        file = workspace.paths.show(path)
        # A hook only repeats words of the archived notes that it points to.
        indexed.replace(_document(workspace, file, one, later) for one in notes if not one.is_hook)
        return json.dumps({"later": later, "verdicts": verdicts.given})

    def read(self, workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
        seen: Counter[str] = Counter()
        for place in (*(day for day in self.day_files(workspace) if day not in skipped), _WORKING):
            for entry in _entries(storable(read_text(_file(workspace, place))), place):
                id, day = entry.note.id, entry.note.day
                seen[id] += 1
                yield {
                    "kind": self.name,
                    "id": id if seen[id] == 1 else f"{id}~{seen[id]}",
                    "place": place,
                    "day": day and str(day),
                    "text": _text(entry),
                }

    def checked(self, record: Record, workspace: Workspace) -> Record:
        place, day = text_in(record, "place"), parse_day(str(record.get("day")))
        if place != _WORKING and place != str(parse_day(place)):
            raise ValueError(f'its "place" is neither "{_WORKING}" nor a day like 2031-04-08')
        if not (text := storable(text_in(record, "text")).strip()):
            raise ValueError('its "text" is empty')
        fields = {"place": place, "day": day and str(day), "text": text}
        return {"kind": self.name, "id": record["id"], **fields}

    def write(self, arrival: Arrival, changes: Sequence[Change]) -> None:
        # By place: what becomes of the notes that are there, and those that join them.
        replaced: dict[str, dict[tuple[date | None, str], list[str]]] = defaultdict(dict)
        added: dict[str, list[Record]] = defaultdict(list)
        for ours, theirs, is_contested, *_ in changes:
            wanted = (
                _settled(arrival, ours, theirs) if ours and theirs and is_contested else [theirs]
            )
            kept = [note for note in wanted if note and (ours or not _is_blocked(arrival, note))]
            if ours:
                stays = bool(kept) and all(kept[0][key] == ours[key] for key in ("place", "day"))
                lines = kept.pop(0)["text"].split("\n") if stays else []
                replaced[ours["place"]][_day(ours), ours["text"]] = lines
            for note in kept:
                added[note["place"]].append(note)
        for place in sorted({*replaced, *added}):
            edit = partial(_changed, place, replaced[place], added[place])
            edit_visible(arrival.plan, _file(arrival.workspace, place), edit)

    def walk_file(self, walk: Walk, path: Path, text: str) -> str | None:
        return walk_notes(walk, text, parse_day(path.stem))

    def walk_record(self, walk: Walk, record: Record) -> Record | None:
        text = walk_notes(walk, record["text"], _day(record)).strip()
        return record | {"text": text} if text else None

    def move(self, workspace: Workspace, plan: Plan, move: Move) -> None:
        move_lines(plan, [*self.files(workspace), workspace.paths.seen_notes], move)


def walk_notes(walk: Walk, text: str, day: date | None = None, kind: str = "observation") -> str:
    """A note that goes takes the lines under it along, so each of them cites it."""
    lines, changes = text.split("\n"), {}
    entries = read_entries(text, day)
    taken = {entry.start + n for entry in entries for n in range(len(entry.lines))}
    for number, line in enumerate(lines):
        is_label = header_day(line.strip()) or re.match(_BLOCK_LABEL, line)
        if number not in taken and not is_label and (number or not line.startswith("# ")):
            lines[number] = walk.line(line) or ""
    for entry in entries:
        parents = [(), *[(entry.note.id,)] * len(entry.children)]
        parts = zip(entry.notes, entry.lines, parents, strict=True)
        kept = [_walk_note(walk, *one, kind) for one in parts]
        if kept[0] is None:
            entry = _with_its_block(entry, lines)
        if kept != entry.lines:
            changes[entry.start] = entry, list(filter(None, kept))
    return replace_entries("\n".join(lines), changes) if changes else "\n".join(lines)


def move_lines(plan: Plan, paths: Iterable[Path], move: Move) -> None:
    """Change the project in the tags of Markdown lines."""
    old, new = (tag_comment({"project": name})[len("<!--") : -len("-->")] for name in move[:2])

    def moved(line: str) -> str:
        if old in line and move.chooses(split_tags(line)[1].get("id") or line.partition("<!--")[0]):
            return line.replace(old, new)
        return line

    def all_moved(text: str) -> str:
        return "\n".join(map(moved, text.split("\n")))

    for path in paths:
        if old in (text := read_leniently(path)) and all_moved(text) != text:
            plan.edit(path, all_moved)


def epoch_of(zone: tzinfo, day: date | None, clock: str = "") -> int | None:
    """When something was written, by its local day and time."""
    moment = parse_time(f"{day}T{clock.zfill(5)}", zone) or parse_time(str(day), zone)
    return int(moment.timestamp()) if moment else None


def _document(workspace: Workspace, file: str, note: Note, later: Successors) -> Document:
    merged_into = note.tags.get("merged_into", "")
    replaced_by, is_plain = (
        (note.replaced_by, True) if note.replaced_by else later.get(note.id, ("", False))
    )
    status = "superseded" if is_plain else "merged" if merged_into else "active"
    reasons = {DROPPED: "deprecated", REMADE: REMADE}
    return Document(
        id=note.id,
        kind="observation",
        text=note.text,
        file=file,
        time=epoch_of(workspace.zone, note.day or note.about, note.time),
        origin=note.origin,
        project=note.project,
        importance=note.importance,
        type=note.type,
        tags=hashtags_in(note.text),
        sources=note.sources,
        status=reasons.get(note.tags.get("reason", ""), status),
        replaced_by=replaced_by or merged_into,
    )


def _walk_note(
    walk: Walk, note: Note, line: str, parents: tuple[str, ...], kind: str
) -> str | None:
    written = note_words(line)
    is_made = note.sources and not note.is_hook and note.type != "chunk"
    speaker, text = split_speaker(written) if is_made else ("", written)
    item = Item(
        note.id,
        kind,
        text,
        (*note.sources, *parents, *re.findall(r"#(CHUNK-[\d-]+)\]", line)),
        note.project,
        merged_into=note.tags.get("merged_into", ""),
        origin=note.origin if kind == "observation" else "user",
        time=epoch_of(walk.workspace.zone, note.day, note.time) or 0,
        speaker=speaker,
        type=note.type,
    )
    return None if (rest := walk.visit(item)) is None else line.replace(text, rest, 1)


def _file(workspace: Workspace, place: str) -> Path:
    day = parse_day(place)
    return workspace.paths.archived_notes(day) if day else workspace.paths.observations


def is_repeat(record: Record) -> bool:
    """Whether an earlier note has its id, so that it got a number."""
    return "~" in record["id"]


def first_id(record: Record) -> str:
    """The id without the number of a repeat."""
    return str(record["id"]).partition("~")[0]


def _settled(arrival: Arrival, ours: Record, theirs: Record) -> list[Record]:
    """What was archived stays archived. Other words under the same id become a second note."""
    if key_of(ours | {"id": _second_id(ours)}) in arrival.theirs:  # it was settled there
        return [theirs]
    is_archived_there = ours["place"] == _WORKING and theirs["place"] != _WORKING
    kept, other = (theirs, ours) if is_archived_there else (ours, theirs)
    if _words(other) <= _words(kept):
        return [kept]
    if _words(kept) <= _words(other) and kept["place"] == other["place"]:
        return [other]
    first, newline, rest = other["text"].partition("\n")
    visible, tags = split_tags(first)
    comment = tag_comment(tags | {"id": _second_id(other)})
    return [kept, other | {"text": f"{visible.rstrip()} {comment}{newline}{rest}"}]


def _second_id(record: Record) -> str:
    return f"o-{digest(record['id'], *sorted(_words(record)))}"


def _words(record: Record) -> set[str]:
    return {parse_note(line, None, {}).text for line in record["text"].split("\n")}


def _is_blocked(arrival: Arrival, record: Record) -> bool:
    return any(arrival.blocks(split_speaker(text)[1]) for text in _words(record))


def _changed(
    place: str,
    replaced: dict[tuple[date | None, str], list[str]],
    added: Collection[Record],
    text: str,
) -> str:
    waiting, replacements = dict(replaced), {}
    for entry in reversed(_entries(text, place)):
        if (lines := waiting.pop((entry.note.day, _text(entry)), None)) is not None:
            replacements[entry.start] = entry, lines
    text = replace_entries(text, replacements) if replacements else text
    # A second version has no key of its own until it is stored, so it can be offered twice.
    present = {(entry.note.day, _text(entry)) for entry in _entries(text, place)}
    new = [one for one in added if is_repeat(one) or (_day(one), one["text"]) not in present]
    title = "Observations Log" if place == _WORKING else f"Archived Observations — {place}"
    dated = [(day, note["text"]) for note in new if (day := _day(note))]
    undated = "".join(f"{note['text']}\n" for note in new if not _day(note))
    text = add_lines(text, dated, title=title)
    if not undated:
        return text
    text = (text if text.strip() else f"# {title}\n\n---").rstrip("\n") + "\n"
    end = next((line.start() for line in re.finditer(".+", text) if header_day(line[0])), len(text))
    return f"{text[:end]}{undated}\n{text[end:]}"


def _entries(text: str, place: str) -> list[Entry]:
    """In working memory also the user's headings and fences, which are no notes to a reader."""
    if place != _WORKING:
        return read_entries(text, parse_day(place))
    entries, day = read_entries(text), None
    for number, line in enumerate(text.split("\n")):
        if header := header_day(line.strip()):
            day = header
        elif number and line.startswith(("#", "```")):
            entries.append(Entry(parse_note(line, day, {}), number, [line]))
    return sorted(entries, key=lambda entry: entry.start)


def _text(entry: Entry) -> str:
    """Tags that stood on a line above the note move into it."""
    first, *rest = entry.lines
    visible, tags = split_tags(first)
    if tags != entry.note.tags:
        first = f"{visible.rstrip()} {tag_comment(entry.note.tags)}"
    return "\n".join([first, *rest]).strip()


def _day(record: Record) -> date | None:
    return parse_day(record["day"] or "")


def _with_its_block(entry: Entry, lines: list[str]) -> Entry:
    """A summary, or a note in the shell version's archive, has a heading and labels of its own."""
    heading = f"## {entry.note.id}"
    above = range(entry.start - 1, max(entry.start - 15, -1), -1)
    start = next((number for number in above if lines[number].strip() == heading), None)
    if start is None:
        return entry
    end = entry.start + len(entry.lines)
    end += 3 * (lines[end : end + 3] == ["", "---", ""] and end + 3 < len(lines))
    return replace(entry, start=start, lines=lines[start:end])


def hashtags_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(_HASHTAG, text))) if "#" in text else ()
