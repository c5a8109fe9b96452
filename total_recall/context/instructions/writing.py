"""What a file becomes when its block changes, and what we note of it."""

import contextlib
import os
from itertools import takewhile
from pathlib import Path

from total_recall.context.instructions.state import Written
from total_recall.core.text import block
from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import require_text


def rewritten(text: str, heading: str, items: list[str], written: Written) -> str | None:
    """With no items the block goes, and with it a file that only we made."""
    if items:
        start = text or (written.preamble if written.created_parts else "")
        return block.with_block(start, block.render(heading, list(dict.fromkeys(items))))
    rest = block.without_block(text)
    return None if written.created_parts and rest in ("", written.preamble) else rest


def record_for(path: Path, text: str | None, preamble: str, known: Written | None) -> Written:
    """Whether a file is ours is decided when it gets its block. Raises `NotText`."""
    if text is None:
        missing = takewhile(lambda part: not os.path.exists(part), (path, *path.parents))
        return Written({}, len(list(missing)), preamble)
    require_text(text, path)  # with our block in it, a refused file would have two encodings
    if not block.split(text).block:
        return known if known and text and text == known.preamble else Written({})
    # A block that we have no record of came with a clone or from another workspace.
    return known or Written({}, int(block.without_block(text) in ("", preamble)), preamble)


def with_lines(written: Written, lines: dict[str, str]) -> Written:
    return written._replace(lines={id: digest(line) for id, line in lines.items()})


def remove_empty_folders(path: Path, written: Written) -> None:
    """Those that we created for a file which is gone again."""
    with contextlib.suppress(OSError):
        for folder in path.parents[: max(written.created_parts - 1, 0)]:
            folder.rmdir()
