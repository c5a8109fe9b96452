"""OpenClaw's database: a row for each event, and a blob for each session that was removed."""

import io
from collections.abc import Iterator
from contextlib import nullcontext

from total_recall.agents.transcripts.compressed import decompress_line, decompressed
from total_recall.agents.transcripts.database import Database
from total_recall.agents.transcripts.openclaw.events import Session, turns
from total_recall.agents.transcripts.transcript import TOO_LONG, Transcript
from total_recall.agents.transcripts.turn import Turn, text_at
from total_recall.core import limits
from total_recall.core.text.redact import redact_id
from total_recall.core.workspace.records import Record, RecordReader, parse_record

_ROWS_AT_ONCE = 200
_IS_SOUND = "typeof(session_id) = 'text' AND typeof(seq) = 'integer'"
_LAST_EVENTS = f"""
    SELECT session_id, max(CASE WHEN {_IS_SOUND} THEN seq END) AS last, min({_IS_SOUND}) AS is_sound
    FROM transcript_events GROUP BY session_id
"""
_ARCHIVES = "session_transcript_archives"


def read(transcript: Transcript, database: Database) -> Iterator[Turn]:
    for id, saved in _newly_removed(transcript, database):
        yield Turn("reset", id)
        yield from turns(_saved_events(transcript, saved), _session(id, saved), {})
    windows = _by_session(database, "session_windows")
    for id, place in _changed_sessions(transcript, database):
        if place["seq"] < 0:
            yield Turn("reset", id)
        events = _events(transcript, database, id, place)
        yield from turns(events, _session(id, windows.get(id, {})), place)


def every_event(transcript: Transcript, database: Database) -> Iterator[tuple[Record, Record]]:
    """The new events of every session, whoever drives it, each after its session's state."""
    for _, saved in _newly_removed(transcript, database):
        place: Record = {}
        yield from ((place, event) for event in _saved_events(transcript, saved))
    for id, place in _changed_sessions(transcript, database):
        yield from ((place, event) for event in _events(transcript, database, id, place))


def _changed_sessions(transcript: Transcript, database: Database) -> Iterator[tuple[str, Record]]:
    """Each with the place to go on from, which is its start if it was rewritten."""
    places: dict[str, Record] = transcript.state.setdefault("places", {})
    rewrites = _by_session(database, "transcript_rewrite_watermarks")
    for row in database.rows(_LAST_EVENTS):
        id, last = text_at(row, "session_id"), row["last"]
        if not row["is_sound"]:
            transcript.skipped.append(f"an event of session {id} has a damaged id or number")
        if last is None:
            continue
        key, generation = redact_id(id), redact_id(text_at(rewrites, id, "generation"))
        if (
            key not in places
            or places[key]["generation"] != generation
            or places[key]["seq"] > last
        ):
            places[key] = {"generation": generation, "seq": -1}
        if places[key]["seq"] < last:
            yield id, places[key]


def _by_session(database: Database, table: str) -> dict[str, Record]:
    rows = database.rows(f"SELECT * FROM {table}") if table in database.tables else []
    return {text_at(row, "session_id"): row for row in rows}


def _session(id: str, window: Record) -> Session:
    session = Session.of(id, text_at(window, "session_key"), text_at(window, "chat_type"))
    is_from_outside = window.get("hook_external_content_source")
    return session._replace(is_machine_driven=True) if is_from_outside else session


def _events(transcript: Transcript, database: Database, id: str, place: Record) -> Iterator[Record]:
    # Older schemas have no column for compressed events, hence the star.
    query = f"""
        SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? AND {_IS_SOUND}
        ORDER BY seq LIMIT ?
    """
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
    if isinstance(data, str | bytes) and len(data) > limits.LINE_BYTES:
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
        id = text_at(row, "session_id")
        key, generation = redact_id(id), redact_id(text_at(row, "generation"))
        if generation in done.setdefault(key, []):
            continue
        done[key].append(generation)
        # A live session of the same id is read again, after this one.
        transcript.state.get("places", {}).pop(key, None)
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
