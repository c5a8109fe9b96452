"""Our marked block in a file that is somebody else's. Nothing outside the block changes."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.display import as_context

BEGIN = "<!-- total-recall:begin (generated: edits up to the end marker are lost) -->"
END = "<!-- total-recall:end -->"

_MARKER = r"(?i) {0,3}<!-+\s*total-recall:\s*(begin|end)"
_FENCE = r"(?:\s*(?:[-*+]|\d+[.)])\s)?\s*(`{3,}+(?!.*`)|~{3,})"


class DamagedBlock(Failure):
    pass


class Parts(NamedTuple):
    before: str
    # From the first marker to the second, without the line ending after it. Empty if there is none.
    block: str
    after: str

    @property
    def newline(self) -> str:
        """Only a file with mixed line endings comes to us with CRLF."""
        return "\r\n" if self.block.partition("\n")[0].endswith("\r") else "\n"

    @property
    def items(self) -> list[str]:
        return [line.rstrip() for line in self.block.split("\n") if line.startswith("- ")]

    @property
    def heading(self) -> str:
        found = re.search(r"(?m)^## (.*)", self.block)
        return found[1].strip() if found else ""


def render(heading: str, items: Sequence[str]) -> str:
    body = "\n".join(["", f"## {heading}", "", *items, ""])
    return f"{BEGIN}\n{as_context(body)}\n{END}"


def split(text: str) -> Parts:
    """Raises `DamagedBlock` unless the markers are one pair, or none."""
    if "\0" in text:
        raise DamagedBlock("not a text file; save it as UTF-8")
    markers = list(_markers(text))
    if not markers:
        return Parts(text, "", "")
    if [marker.kind for marker in markers] != ["begin", "end"]:
        found = ", ".join(f"{marker.kind} on line {marker.line}" for marker in markers)
        raise DamagedBlock(
            f"the total-recall markers are not one pair ({found}); "
            "delete them and the rules between them"
        )
    start, stop = markers[0].start, markers[1].stop
    return Parts(text[:start], text[start:stop], text[stop:])


def with_block(text: str, block: str) -> str:
    """A new block goes last, and ends the file as it ended, so that it can be taken out exactly."""
    parts = split(text)
    if parts.block:
        return parts.before + block.replace("\n", parts.newline) + parts.after
    if not text:
        return f"{block}\n"
    added = f"{text}\n{block}\n" if text.endswith("\n") else f"{text}\n\n{block}"
    if not split(added).block:
        raise DamagedBlock("a code fence is never closed, and would hide the rules; close it")
    return added


def without_block(text: str) -> str:
    parts = split(text)
    if not parts.block:
        return text
    before, newline = parts.before, parts.newline
    if not parts.after:
        return before.removesuffix(2 * newline)
    if before.endswith(f"\n{newline}"):
        before = before.removesuffix(newline)
    return before + parts.after.partition("\n")[2]


def ends_within(text: str, size: int | None) -> bool:
    """Whether an agent that reads only so many bytes sees all of the block."""
    before, block, _ = split(text)
    return size is None or len((before + block).encode(errors="replace")) <= size


class _Marker(NamedTuple):
    kind: str
    line: int
    start: int
    stop: int


def _markers(text: str) -> Iterator[_Marker]:
    fence, start, kind = "", 0, ""
    for number, line in enumerate(text.split("\n"), 1):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif kind == "begin" and line.startswith("- "):
            pass  # a rule of ours is one line, even if it begins like a fence
        elif opening := re.match(_FENCE, line):
            fence = opening[1]
        elif marker := re.match(_MARKER, line):
            is_whole = re.fullmatch(r"[^>]*-->\s*", line)
            kind = marker[1].lower() if is_whole else "damaged"
            yield _Marker(kind, number, start, start + len(line.rstrip()))
        start += len(line) + 1
