"""One thing that an agent did, reduced to what a lesson needs and without secrets."""

import os
import re
import time
from collections.abc import Mapping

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
_NAMING = 1500
_OUTPUT_CHARACTERS = 50_000


class Run:
    """A plain class, since hooks load this, and `typing` would add a tenth to their time."""

    def __init__(self, time: float, fields: Mapping[str, object]) -> None:
        def text(key: str) -> str:
            return str(fields.get(key) or "")

        self.id, self.session, self.project = text("id"), text("session"), text("project")
        self.time = time
        self.command = text("command")
        self.error = text("error")  # of a command that failed
        self.edited = text("edited")  # a file, in place of a command
        # The keys of errors that it printed, though it exited with 0.
        self.complaints = text("complaints")
        self.names = text("names")  # `names_in` the output of a command that failed

    @classmethod
    def of(cls, host: str, session: str, call: str, project: str, moment: float) -> "Run":
        """`call` is the host's id for it. A long one is unique, and stays the same in a fork."""
        id = digest(host, call, "" if len(call) >= _UNIQUE_CHARACTERS else session)
        return cls(moment, {"id": id, "session": digest(host, session), "project": project})

    def with_command(self, command: str, status: int, output: str) -> "Run | None":
        """None if it neither worked nor really failed."""
        # A secret may span lines, so the output is redacted before a line is picked.
        printed = storable(ends_of(output)) if status else ""
        error = error_line(printed)
        if not command.strip() or (status and is_routine(command, status, error)):
            return None
        shown = shorten(storable(command[:50_000]).strip(), limits.COMMAND_CHARACTERS)
        hidden = complaints(output)[:_KEPT_COMPLAINTS] if output and not status else []
        return self._with(
            id=digest(self.id, shown, str(status)),
            command=shown,
            error=shown_error(error),
            complaints=" ".join(error_key(storable(line)) for line in hidden),
            names=" ".join(sorted(names_in(printed[:_NAMING] + " " + printed[-_NAMING:]))),
        )

    def with_edit(self, path: str, folder: str) -> "Run":
        inner = path.removeprefix(os.path.join(folder, "")) if folder else path
        return self._with(edited=shorten(one_line(storable(inner)), limits.COMMAND_CHARACTERS))

    def _with(self, **changes: str) -> "Run":
        return Run(self.time, vars(self) | changes)

    def to_record(self) -> dict[str, object]:
        return dict(vars(self))

    @classmethod
    def from_record(cls, record: Mapping[str, object]) -> "Run | None":
        moment, is_whole = record.get("time"), record.get("command") or record.get("edited")
        return cls(moment, record) if isinstance(moment, int | float) and is_whole else None


def new_file_name() -> str:
    """Names sort in the order in which they were made."""
    return f"{time.time_ns()}-{os.getpid()}.jsonl"


def ends_of(output: str) -> str:
    return output[:_OUTPUT_CHARACTERS] + output[_OUTPUT_CHARACTERS:][-_OUTPUT_CHARACTERS:]


def names_in(text: str) -> set[str]:
    """Short digests of its words, and of its files' names without their folders."""
    found = re.findall(r"(?<![\w.-])[^\W\d_][\w.-]{2,60}(?<![.-])(?![\w./-]*/)", text.lower())
    return {digest(name, length=4) for name in found}
