"""The journal of a commit, or the record from which `undo` reverses one.

Both are JSONL: a label, then a step a line.
"""

import codecs
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.workspace.steps import Append, Replace, Step, Steps


def dump(root: Path, label: str, steps: Iterable[Step]) -> Iterator[bytes]:
    yield b'{"label": %b}\n' % _json(label)
    for step in steps:
        yield _dump_step(root, step)


def load(root: Path, file: Path) -> tuple[str, Steps]:
    try:
        with file.open("rb") as lines:
            label = json.loads(lines.readline())["label"]
            return label, Steps(_load_step(root, **json.loads(line)) for line in lines)
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{file} is damaged ({error}); move it away to go on without it") from None


def _dump_step(root: Path, step: Step) -> bytes:
    fields = step._asdict().items()
    return b"{%b}\n" % b", ".join(
        b"%b: %b" % (_json(key), _dump_field(root, value)) for key, value in fields
    )


def _dump_field(root: Path, value: object) -> bytes:
    if isinstance(value, Path):  # relative, so that a workspace can move
        value = str(value.relative_to(root) if value.is_relative_to(root) else value)
    if not isinstance(value, bytes):
        return _json(value)
    # In pieces: one emoji makes Python hold a whole string at four bytes a character.
    pieces = (value[start : start + 2**20] for start in range(0, len(value), 2**20))
    texts = codecs.iterdecode(pieces, "utf-8", "surrogateescape")
    return b'"%b"' % b"".join(_json(text)[1:-1] for text in texts)


def _load_step(
    root: Path,
    path: str,
    offset: int = 0,
    data: str = "",
    before: str | None = None,
    after: str | None = None,
    shared: bool = False,
    executable: bool | None = None,
    in_place: bool = False,
) -> Step:
    if data:
        return Append(root / path, offset, data.encode(errors="surrogateescape"))
    old, new = (
        None if text is None else text.encode(errors="surrogateescape") for text in (before, after)
    )
    return Replace(root / path, old, new, shared, executable, in_place)


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
