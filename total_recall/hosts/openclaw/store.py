"""OpenClaw's database: a row for each event, and a blob for each session that was removed."""

import io
from collections.abc import Iterator
from contextlib import nullcontext

from total_recall.hosts.compressed import decompress_line, decompressed
from total_recall.hosts.database import Database
from total_recall.hosts.openclaw.events import Session, turns
from total_recall.hosts.transcript import TOO_LONG, Transcript
from total_recall.hosts.turn import Turn, text_at
from total_recall.workspace.records import MAX_LINE_BYTES, Record, RecordReader, parse_record

_ROWS_AT_ONCE = 200
_LAST_EVENTS = "SELECT session_id, max(seq) AS last FROM transcript_events GROUP BY session_id"
_ARCHIVES = "session_transcript_archives"


def read(transcript: Transcript, database: Database) -> Iterator[Turn]:
    places: dict[str, Record] = transcript.state.setdefault("places", {})
    for id, saved in _newly_removed(transcript, database):
        yield Turn("reset", id)
        yield from turns(_saved_events(transcript, saved), _session(id, saved), {})
    windows = _by_session(database, "session_windows")
    rewrites = _by_session(database, "transcript_rewrite_watermarks")
    for row in database.rows(_LAST_EVENTS):
        id, last = str(row["session_id"]), row["last"]
        if _rewind_if_rewritten(places, id, text_at(rewrites, id, "generation"), last):
            yield Turn("reset", id)
        if places[id]["seq"] < last:
            events = _events(transcript, database, id, places[id])
            yield from turns(events, _session(id, windows.get(id, {})), places[id])


def every_event(transcript: Transcript, database: Database) -> Iterator[tuple[Record, Record]]:
    """The new events of every session, whoever drives it, each after its session's state."""
    places: dict[str, Record] = transcript.state.setdefault("places", {})
    for _, saved in _newly_removed(transcript, database):
        place: Record = {}
        yield from ((place, event) for event in _saved_events(transcript, saved))
    rewrites = _by_session(database, "transcript_rewrite_watermarks")
    for row in database.rows(_LAST_EVENTS):
        id = str(row["session_id"])
        _rewind_if_rewritten(places, id, text_at(rewrites, id, "generation"), row["last"])
        yield from ((places[id], event) for event in _events(transcript, database, id, places[id]))


def _rewind_if_rewritten(places: dict[str, Record], id: str, generation: str, last: int) -> bool:
    if id in places and places[id]["generation"] == generation and places[id]["seq"] <= last:
        return False
    places[id] = {"generation": generation, "seq": -1}
    return True


def _by_session(database: Database, table: str) -> dict[str, Record]:
    rows = database.rows(f"SELECT * FROM {table}") if table in database.tables else []
    return {text_at(row, "session_id"): row for row in rows}


def _session(id: str, window: Record) -> Session:
    session = Session.of(id, text_at(window, "session_key"), text_at(window, "chat_type"))
    is_from_outside = window.get("hook_external_content_source")
    return session._replace(is_machine_driven=True) if is_from_outside else session


def _events(transcript: Transcript, database: Database, id: str, place: Record) -> Iterator[Record]:
    # Older schemas have no column for compressed events, hence the star.
    query = "SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?"
    while rows := database.rows(query, id, place["seq"], _ROWS_AT_ONCE):
        for row in rows:
            place["seq"] = row["seq"]
            try:
                yield _event(row)
            except ValueError as error:
                transcript.skipped.append(f"event {row['seq']} of session {id}: {error}")


def _event(row: Record) -> Record:
    packed = row.get("event_zstd")
    data = decompress_line(packed) if isinstance(packed, bytes) else row.get("event_json")
    if isinstance(data, str | bytes) and len(data) > MAX_LINE_BYTES:
        raise ValueError(f"it {TOO_LONG}")
    record = parse_record(data) if isinstance(data, str | bytes) else None
    if record is None:
        raise ValueError("it is not a JSON object")
    return record


def _newly_removed(transcript: Transcript, database: Database) -> Iterator[tuple[str, Record]]:
    if _ARCHIVES not in database.tables:
        return
    done = transcript.state.setdefault("removed", {})
    for row in database.rows(f"SELECT session_id, generation FROM {_ARCHIVES}"):
        id, generation = text_at(row, "session_id"), text_at(row, "generation")
        if generation in done.setdefault(id, []):
            continue
        done[id].append(generation)
        # A live session of the same id is read again, after this one.
        transcript.state["places"].pop(id, None)
        query = f"SELECT * FROM {_ARCHIVES} WHERE session_id = ? AND generation = ?"
        yield from ((id, saved) for saved in database.rows(query, id, row["generation"]))


def _saved_events(transcript: Transcript, saved: Record) -> Iterator[Record]:
    blob, name = saved.get("archive_blob"), f"removed session {saved['session_id']}"
    packed = io.BytesIO(blob if isinstance(blob, bytes) else str(blob).encode())
    try:
        with (
            decompressed(packed) if saved.get("encoding") == "zstd" else nullcontext(packed) as file
        ):
            reader = RecordReader(file)
            yield from reader
        transcript.skipped += [f"{name}: {reason}" for reason in reader.skipped]
    except ValueError as error:
        transcript.skipped.append(f"{name}: {error}")
