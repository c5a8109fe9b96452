"""The tokens that an agent's transcript says it used. Each host counts them its own way.

A reader sees every record of a session in turn. It keeps in `state` the folder (`cwd`), whether
the turn is one of our own model calls (`own`), and whatever else it needs to go on.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from total_recall.agents.transcripts import claude_code, codex, gemini, openclaw
from total_recall.agents.transcripts.folders import files_below, subfolders
from total_recall.agents.transcripts.openclaw import store
from total_recall.agents.transcripts.openclaw.envelope import unwrap
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.agents.transcripts.turn import is_unique, key_of, text_at, text_of
from total_recall.core.text.display import OWN_CALL
from total_recall.core.text.redact import redact_id
from total_recall.core.text.values import at, number
from total_recall.core.workspace.records import Record

_CODEX_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")


class Tokens(NamedTuple):
    """No token is in two of these."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_hour: int = 0  # kept for an hour, at a higher price
    output: int = 0  # with reasoning


class Request(NamedTuple):
    key: str  # the same in every repeat and every copy of it
    time: object
    model: str
    tokens: Tokens


def transcripts(host: str, root: str) -> list[str]:
    """With those of subagents, which say nothing worth remembering but do cost."""
    if host == claude_code.NAME:
        return files_below(root, (".jsonl",), skip=("tool-results", "memory"))
    if host == gemini.NAME:
        chats = (f"{project}/chats" for project in subfolders(root))
        return [path for folder in chats for path in files_below(folder, (".jsonl", ".json"))]
    return codex.find(root) if host == codex.NAME else openclaw.find(root)


def requests(host: str, transcript: Transcript) -> Iterator[tuple[str, Request]]:
    """Those since the last reading, each with its folder. Our own model calls are left out."""
    for state, record in _records(host, transcript):
        request = READERS[host](record, state)
        if request and any(request.tokens) and not state.get("own"):
            yield state.get("cwd", ""), request


def _records(host: str, transcript: Transcript) -> Iterator[tuple[Record, Record]]:
    state = transcript.state
    if host == openclaw.NAME and transcript.database:
        yield from store.every_event(transcript, transcript.database)
    elif host == gemini.NAME:
        for record in gemini.records(transcript):
            yield from ((state, one) for one in (record, *gemini.listed_messages(record)))
    else:
        yield from ((state, record) for record in transcript.records())


def _claude_code(record: Record, state: Record) -> Request | None:
    """One reply spans several lines, each with its usage so far."""
    _keep(state, cwd=text_at(record, "cwd"))
    message = record.get("message")
    if record.get("type") == "user" and not record.get("isMeta"):
        _note_prompt(state, text_of(at(message, "content")))
    if record.get("type") != "assistant":
        return None
    id, request_id = text_at(message, "id"), text_at(record, "requestId")
    time, usage = record.get("timestamp"), at(message, "usage")
    if not id or id != state.get("reply"):
        # Behind a proxy there is no request id, and ids like "msg_1" recur in other sessions.
        state.update(reply=id, first_line=key_of(text_at(record, "uuid"), time, ""))
    written = _count(usage, "cache_creation_input_tokens")
    for_an_hour = min(written, _count(usage, "cache_creation", "ephemeral_1h_input_tokens"))
    tokens = Tokens(
        _count(usage, "input_tokens"),
        _count(usage, "cache_read_input_tokens"),
        written - for_an_hour,
        for_an_hour,
        _count(usage, "output_tokens"),
    )
    key = id + (request_id or ("" if len(id) > 20 else state["first_line"]))
    return Request(key, time, text_at(message, "model"), tokens)


def _codex(record: Record, state: Record) -> Request | None:
    """Its counter runs on through a thread, is often repeated, and a fork inherits it."""
    codex.follow_thread(record, state)
    payload = record.get("payload")
    if record.get("type") == "session_meta":
        ids = (text_at(payload, "id"), text_at(payload, "forked_from_id"))
        state.setdefault("copies_from", []).extend(redact_id(id) for id in ids if id)
    elif record.get("type") == "turn_context":
        _keep(state, model=text_at(payload, "model"))
    elif at(payload, "type") == "user_message" or at(payload, "item", "type") == "UserMessage":
        _note_prompt(state, text_at(payload, "message") or text_of(at(payload, "item", "content")))
    if at(payload, "type") != "token_count" or not at(payload, "info"):
        return None
    total, last = (
        [_count(payload, "info", f"{which}_token_usage", name) for name in _CODEX_COUNTS]
        for which in ("total", "last")
    )
    before, state["total"] = state.get("total"), total
    if total == before and any(total):
        return None
    step = [now - then for now, then in zip(total, before or total, strict=True)]
    runs_on = any(step) and min(step) >= 0 and total != last
    given, read, written, output = step if runs_on else last if any(last) else total
    turn = state.get("turn", "")
    thread = turn if is_unique(turn) else state.get("root", "")
    key = (
        f"{thread} {total[0]} {total[-1]}" if any(total) else f"{thread} {record.get('timestamp')}"
    )
    tokens = Tokens(max(0, given - read - written), read, written, 0, output)
    return Request(key, record.get("timestamp"), state.get("model", ""), tokens)


def _gemini(record: Record, state: Record) -> Request | None:
    """A message is written again whenever it changes. One that was rewound was still paid for."""
    _keep(state, session=text_at(record, "sessionId"))
    if record.get("type") == "user":
        _note_prompt(state, gemini.typed(text_of(record.get("content")), state))
    if record.get("type") != "gemini":
        return None
    time, counts = record.get("timestamp"), record.get("tokens")
    cached = _count(counts, "cached")
    tokens = Tokens(
        input=max(0, _count(counts, "input") - cached) + _count(counts, "tool"),
        cache_read=cached,
        output=_count(counts, "output") + _count(counts, "thoughts"),
    )
    id = text_at(record, "id") or str(time)
    key = id if is_unique(id) else f"{state.get('session')} {id}"
    return Request(key, time, text_at(record, "model"), tokens)


def _openclaw(record: Record, state: Record) -> Request | None:
    """Heartbeats, cron jobs and subagents count like any other turn."""
    message = record.get("message")
    if record.get("type") == "session":
        _keep(state, session=text_at(record, "id"), cwd=text_at(record, "cwd"))
    elif at(message, "role") == "user":
        text = text_of(at(message, "content"))
        _note_prompt(state, unwrap(text).text if OWN_CALL in text else text)
    if at(message, "role") != "assistant":
        return None
    time, usage = record.get("timestamp") or at(message, "timestamp"), at(message, "usage")
    counts = (_count(usage, name) for name in ("input", "cacheRead", "cacheWrite"))
    tokens = Tokens(*counts)._replace(output=_count(usage, "output"))
    key = key_of(text_at(record, "id"), time, state.get("session", ""))
    return Request(key, time, text_at(message, "model"), tokens)


def _note_prompt(state: Record, text: str) -> None:
    if text := text.lstrip():
        state["own"] = text.startswith(OWN_CALL)


def _keep(state: Record, **values: str) -> None:
    state.update({name: value for name, value in values.items() if value})


def _count(record: object, *keys: str) -> int:
    value = at(record, *keys)
    return int(number(value, 0, 1e12, 0)) if value else 0


READERS: dict[str, Callable[[Record, Record], Request | None]] = {
    claude_code.NAME: _claude_code,
    codex.NAME: _codex,
    gemini.NAME: _gemini,
    openclaw.NAME: _openclaw,
}
