"""What a check of `doctor` has to say."""

from collections.abc import Iterator
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    # A fault stops something that the user set up. Advice is about what they may not want.
    level: Literal["ok", "advice", "fault"]
    text: str
    fix: str = ""


Findings = Iterator[Finding]


def ok(text: str) -> Finding:
    return Finding("ok", text)


def advice(text: str, fix: str = "") -> Finding:
    return Finding("advice", text, fix)


def fault(text: str, fix: str) -> Finding:
    return Finding("fault", text, fix)


def fault_from(message: str, fix: str) -> Finding:
    """Our messages end in "; <the fix>" where they know one. `fix` is for those that do not."""
    cause, found, own_fix = message.rpartition("; ")
    return fault(cause, own_fix) if found else fault(message, fix)
