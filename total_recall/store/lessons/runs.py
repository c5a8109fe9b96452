"""One thing that an agent did, reduced to what a lesson needs and without secrets."""

import os
import time
from typing import Any, NamedTuple

from total_recall.core import limits
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.redact import storable
from total_recall.store.lessons.signatures import (
    complaints,
    error_key,
    error_line,
    is_routine,
    shown_error,
)

_UNIQUE_CHARACTERS = 24
_KEPT_COMPLAINTS = 10


class Run(NamedTuple):
    id: str
    session: str
    project: str
    time: float
    command: str = ""
    error: str = ""  # of a command that failed
    edited: str = ""  # a file, in place of a command
    complaints: str = ""  # the keys of errors that it printed, though it exited with 0

    @classmethod
    def of(cls, host: str, session: str, call: str, project: str, moment: float) -> "Run":
        """`call` is the host's id for it. A long one is unique, and stays the same in a fork."""
        id = digest(host, call, "" if len(call) >= _UNIQUE_CHARACTERS else session)
        return cls(id, digest(host, session), project, moment)

    def with_command(self, command: str, status: int, output: str) -> "Run | None":
        """None if it neither worked nor really failed."""
        # A secret may span lines, so the output is redacted before a line is picked.
        error = error_line(_public(output[:50_000] + output[50_000:][-50_000:])) if status else ""
        if not command.strip() or (status and is_routine(command, status, error)):
            return None
        shown = shorten(_public(command[:50_000]).strip(), limits.COMMAND_CHARACTERS)
        printed = complaints(output)[:_KEPT_COMPLAINTS] if output and not status else []
        return self._replace(
            id=digest(self.id, shown, str(status)),
            command=shown,
            error=shown_error(error),
            complaints=" ".join(error_key(_public(line)) for line in printed),
        )

    def with_edit(self, path: str, folder: str) -> "Run":
        inner = path.removeprefix(os.path.join(folder, "")) if folder else path
        return self._replace(edited=shorten(one_line(_public(inner)), limits.COMMAND_CHARACTERS))

    def to_record(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Run | None":
        texts = {key: str(record.get(key) or "") for key in cls._fields if key != "time"}
        moment = record.get("time")
        is_whole = isinstance(moment, int | float) and (texts["command"] or texts["edited"])
        return cls(time=record["time"], **texts) if is_whole else None


def new_file_name() -> str:
    """Names sort in the order in which they were made."""
    return f"{time.time_ns()}-{os.getpid()}.jsonl"


def _public(text: str) -> str:
    return storable(text)
