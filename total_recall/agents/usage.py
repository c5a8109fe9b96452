"""The tokens that an agent's transcript says it used. Each host counts them its own way.

A reader sees every record of a session in turn. It keeps in `state` the folder (`cwd`), whether
the turn is one of our own model calls (`own`), and whatever else it needs to go on.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from total_recall.agents.transcript import Transcript
from total_recall.core.text.display import OWN_CALL
from total_recall.core.text.values import at, number
from total_recall.core.workspace.records import Record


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


def in_order(transcript: Transcript) -> Iterator[tuple[Record, Record]]:
    return ((transcript.state, record) for record in transcript.records())


class Usage(NamedTuple):
    # The transcripts in a root, with those of subagents, which are not remembered but do cost.
    find: Callable[[str], list[str]]
    # The requests that a record reports, given the record and the state.
    read: Callable[[Record, Record], Iterator[Request]]
    # The new records, each after the state of its session.
    records: Callable[[Transcript], Iterator[tuple[Record, Record]]] = in_order

    def requests(self, transcript: Transcript) -> Iterator[tuple[str, Request]]:
        """Those since the last reading, each with its folder. Our own model calls are left out."""
        for state, record in self.records(transcript):
            for request in self.read(record, state):
                if any(request.tokens) and not state.get("own"):
                    yield state.get("cwd", ""), request


def note_prompt(state: Record, text: str) -> None:
    if text := text.lstrip():
        state["own"] = text.startswith(OWN_CALL)


def keep_in(state: Record, **values: str) -> None:
    state.update({name: value for name, value in values.items() if value})


def tokens_at(record: object, *keys: str) -> int:
    value = at(record, *keys)
    return int(number(value, 0, 1e12, 0)) if value else 0
