"""What there is to know about an agent program."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from total_recall.core.outside.programs import Cell
from total_recall.core.text.values import number
from total_recall.core.workspace.records import Record, parse_record
from total_recall.llm.prompts import Completion, Prompt


class Question(NamedTuple):
    prompt: Prompt
    model: str  # empty for the agent's own choice
    cell: Cell
    variables: Mapping[str, str]  # all of the workspace's. Few of them go to the program


class Launch(NamedTuple):
    arguments: Sequence[str]
    stdin: str
    variables: Mapping[str, str] = {}


class Agent(NamedTuple):
    launch: Callable[[Question], Launch]
    # From what it printed: the answer, or None if there is none. Raises Complaint.
    read: Callable[[str], Completion | None]
    # Those that say where its login is, or that it must keep quiet. Never a provider's key.
    variables: Sequence[str] = ()
    package: str = ""
    tested_version: str = ""
    log_in: str = ""


class Complaint(Exception):
    """The agent's own words for why it has no answer."""

    def __init__(self, message: object, resets_at: float = 0) -> None:
        super().__init__(message)
        self.resets_at = resets_at


def events_in(output: str) -> dict[str, list[Record]]:
    """JSON lines by their type."""
    events: dict[str, list[Record]] = {}
    for record in filter(None, map(parse_record, output.split("\n"))):
        events.setdefault(str(record.get("type")), []).append(record)
    return events


def document_in(output: str) -> Record:
    """The JSON object that ends the output, after any lines of chatter."""
    return parse_record(output) or parse_record("{" + f"\n{output}".rpartition("\n{")[2]) or {}


def tokens_in(usage: object, *keys: str) -> int:
    counts = usage if isinstance(usage, dict) else {}
    return sum(int(number(counts.get(key), 0, 1e9, 0)) for key in keys)
