"""Notes, each with its place, and whatever the user wrote between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from datetime import date
from functools import partial
from pathlib import Path

from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_text
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.export_format import key_of, text_in
from total_recall.store.kinds.kind import Arrival, Change, edit_visible
from total_recall.store.notes.note import (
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
    replace_entries,
)
from total_recall.store.notes.store import archive_file

# Any other place is the day of an archive file.
_WORKING = "working"


def day_files(workspace: Workspace) -> dict[str, Path]:
    archived = sorted((workspace.paths.archive / "observations").glob("????-??-??.md"))
    return {path.stem: path for path in archived if parse_day(path.stem)}


def read(workspace: Workspace, skipped: Container[str] = ()) -> Iterator[Record]:
    seen: Counter[str] = Counter()
    for place in (*(day for day in day_files(workspace) if day not in skipped), _WORKING):
        for entry in _entries(storable(read_text(_file(workspace, place))), place):
            id, day = entry.note.id, entry.note.day
            seen[id] += 1
            yield {
                "kind": "note",
                "id": id if seen[id] == 1 else f"{id}~{seen[id]}",
                "place": place,
                "day": day and str(day),
                "text": _text(entry),
            }


def is_repeat(record: Record) -> bool:
    """Whether an earlier note has its id, so that it got a number."""
    return "~" in record["id"]


def first_id(record: Record) -> str:
    """The id without the number of a repeat."""
    return str(record["id"]).partition("~")[0]


def checked(record: Record, workspace: Workspace) -> Record:
    place, day = text_in(record, "place"), parse_day(str(record.get("day")))
    if place != _WORKING and place != str(parse_day(place)):
        raise ValueError(f'its "place" is neither "{_WORKING}" nor a day like 2031-04-08')
    if not (text := storable(text_in(record, "text")).strip()):
        raise ValueError('its "text" is empty')
    fields = {"place": place, "day": day and str(day), "text": text}
    return {"kind": "note", "id": record["id"], **fields}


def write(arrival: Arrival, changes: Sequence[Change]) -> None:
    # By place: what becomes of the notes that are there, and those that join them.
    replaced: dict[str, dict[tuple[date | None, str], list[str]]] = defaultdict(dict)
    added: dict[str, list[Record]] = defaultdict(list)
    for ours, theirs, is_contested, *_ in changes:
        wanted = _settled(arrival, ours, theirs) if ours and theirs and is_contested else [theirs]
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


def _file(workspace: Workspace, place: str) -> Path:
    day = parse_day(place)
    return archive_file(workspace.paths, day) if day else workspace.paths.observations
