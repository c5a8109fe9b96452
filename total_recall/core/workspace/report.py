"""What a command has to say when it is done."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Report(NamedTuple):
    # For people. A stage's first line is also its summary in the log and in `status`.
    text: str
    # For `--json`.
    data: Any
    # What failed while the rest went on. Any entry makes the exit code 1.
    errors: Sequence[str] = ()
    # More keys of the JSON envelope.
    beside: Mapping[str, Any] = {}
