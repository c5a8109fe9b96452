"""Tells which large files can hold some words, a hundred times quicker than parsing them.

It goes by the bytes, folded to bare letters and digits. So it may say yes in vain, but never no.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from pathlib import Path

from total_recall.core.workspace.scratch import Scratch

# What one line must hold: for each entry, one of its spellings.
Sought = Collection[Collection[str]]

# After so many searches, it is quicker to have parsed everything.
_MOST_SEARCHES = 300
_SMALL = bytes(range(256)).lower()
_ASCII = bytes(range(128))
_SIGNS = bytes(byte for byte in _ASCII if not chr(byte).isalnum() and byte != ord("\n"))
_ESCAPES = re.compile(rb"\\u[0-9a-fA-F]{4}(?:\\+u[0-9a-fA-F]{4})*")
# Bytes of another encoding, as they are or inside JSON.
_UNREADABLE = (b"\0", b"\\u0000", b"\\udc")


class Sieve:
    def __init__(self) -> None:
        self._folded = Scratch("CREATE TABLE files (number INTEGER PRIMARY KEY, folded)")
        self._searched: set[object] = set()
        self._numbers: dict[Path, int] = {}

    def __contains__(self, path: Path) -> bool:
        return path in self._numbers

    def add(self, path: Path) -> bool:
        """False if it cannot tell what the file holds."""
        try:
            data = path.read_bytes()
            folded = None if any(map(data.__contains__, _UNREADABLE)) else _fold(data)
        except (OSError, UnicodeError):
            return False
        if folded is not None:
            self._numbers[path] = len(self._numbers)
            self._folded.write("INSERT INTO files VALUES (?, ?)", [(self._numbers[path], folded)])
        return folded is not None

    def take(self, sought: Iterable[Sought]) -> list[Path]:
        """Remove and return the files that may have a line with any of these."""
        searches = []
        for one in sought if self._numbers else ():
            if (key := frozenset(map(frozenset, one))) not in self._searched:
                self._searched.add(key)
                if len(self._searched) > _MOST_SEARCHES or not key:
                    return self.take_all()
                searches.append(_spelt(key))
        found = []
        for path, number in list(self._numbers.items()) if searches else ():
            ((folded,),) = self._folded.read("SELECT folded FROM files WHERE number = ?", number)
            if any(_has_line(folded, *search) for search in searches):
                found.append(path)
                del self._numbers[path]
        return found

    def take_all(self) -> list[Path]:
        found, self._numbers = list(self._numbers), {}
        return found


def may_hold(sought: Collection[Sought]) -> Callable[[str], bool]:
    """The same test for one text, taken as a single line."""
    if len(sought) > _MOST_SEARCHES or not all(sought):
        return lambda text: True
    searches = list(map(_spelt, sought))

    def test(text: str) -> bool:
        folded = _fold(text.replace("\n", " ").encode(errors="ignore"))
        return any(_has_line(folded, *search) for search in searches)

    return test


def root_of(stem: str) -> str:
    """How each word with this stem begins. Stemmers turn "happy" into "happi", and the like."""
    return re.sub(r"(?<=b)le?$|[ei]$", "", stem)


def _spelt(sought: Sought) -> list[list[bytes]]:
    """The longest first, since it is found least often."""
    spellings = (list(map(_bare, each)) for each in sought)
    return sorted(spellings, key=lambda each: -min(map(len, each)))


def _has_line(folded: bytes, longest: list[bytes], *others: list[bytes]) -> bool:
    for spelling in longest:
        end = -1
        while (at := folded.find(spelling, end + 1)) >= 0:
            end = end if (end := folded.find(b"\n", at)) >= 0 else len(folded)
            line = folded[folded.rfind(b"\n", 0, at) + 1 : end]
            if all(any(map(line.__contains__, each)) for each in others):
                return True
    return False


def _fold(data: bytes) -> bytes:
    signs = set(data.translate(None, _ASCII).decode())
    if not any(map(_bare, signs)):  # as in most files, where they are arrows and dashes
        data, signs = data.translate(None, bytes(range(128, 256))), set()
    for sign in signs:
        if _bare(sign) != sign.encode():
            data = data.replace(sign.encode(), _bare(sign))
    # What looks like an escape may be code that was quoted, so both readings count.
    unescaped, count = _ESCAPES.subn(_unescaped, data)
    return (data + b"\n" + unescaped if count else data).translate(_SMALL, _SIGNS)


def _unescaped(run: re.Match[bytes]) -> bytes:
    units = bytes.fromhex(re.sub(r"\\+u", "", run[0].decode()))
    return _bare(units.decode("utf-16-be", "ignore"))


@lru_cache(maxsize=4096)
def _bare(text: str) -> bytes:
    small = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return "".join(filter(str.isalnum, small)).encode()
