"""Where a plugin comes from: a folder, or a git repository that is read without a checkout."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.outside.programs import ProgramFailed, as_address, run_git
from total_recall.extensions.plugins.manifest import MANIFEST
from total_recall.extensions.plugins.names import fault_in

_GIT_SECONDS = 120
# Not `helper::address`, by which git runs a program, and no host or user that begins with a dash.
_URL = r"(?i)(?:https?|ssh|git|file)://(?!-)(?![^/]*@-).+|(?:\w[\w.-]*@)?\w[\w.-]*:(?![:-]|//).+"
_REF = r"\w[\w./+@-]*"


class Entry(NamedTuple):
    path: str
    # A link, a submodule or a device is not.
    is_file: bool
    size: int
    executable: bool


class Source(Protocol):
    address: str
    commit: str

    def entries(self, path: str) -> Iterator[Entry]:
        """What is at a path or below it, but for folders. A link on the way is all there is."""

    def read(self, entry: Entry) -> bytes: ...


@contextmanager
def open_source(typed: str) -> Iterator[Source]:
    folder = os.path.abspath(os.path.expanduser(typed))
    if typed and os.path.isdir(folder) and not _is_bare_repository(folder):
        yield _Folder(folder)
        return
    url, _, ref = typed.partition("#")
    address = as_address(url)
    if not url or not (re.fullmatch(_URL, address) or os.path.isdir(address)):
        raise BadUsage(
            f"{typed!r} is neither a folder nor a git URL; name the folder that holds {MANIFEST}, "
            "or a URL such as https://example.org/plugin.git#v1"
        )
    if ref and not re.fullmatch(_REF, ref):
        raise BadUsage(f"{ref!r} is no branch, tag or commit; correct what follows the #")
    with tempfile.TemporaryDirectory(prefix="total-recall-") as clone:
        yield _Repository(address, ref, Path(clone))


def _is_bare_repository(folder: str) -> bool:
    return all(os.path.exists(f"{folder}/{name}") for name in ("HEAD", "objects", "refs"))


class _Folder:
    commit = ""

    def __init__(self, address: str) -> None:
        self.address = address
        self._top = Path(os.path.realpath(address))

    def entries(self, path: str) -> Iterator[Entry]:
        for parent in reversed(Path(path).parents):
            if (self._top / parent).is_symlink():
                return self._walk(str(parent))
        return self._walk(path) if os.path.lexists(self._top / path) else iter(())

    def read(self, entry: Entry) -> bytes:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(self._top / entry.path, flags), "rb") as file:
            return file.read(entry.size)

    def _walk(self, path: str) -> Iterator[Entry]:
        found = os.lstat(self._top / path)
        # A folder with a bad name is handed on to be refused, which also bounds the depth.
        if stat.S_ISDIR(found.st_mode) and not fault_in(path):
            for name in sorted(os.listdir(self._top / path)):
                yield from self._walk(f"{path}/{name}")
        else:
            mode = found.st_mode
            yield Entry(path, stat.S_ISREG(mode), found.st_size, bool(mode & stat.S_IXUSR))


class _Repository:
    """With no working tree, there is nothing for a hook, a filter or a submodule to act on."""

    def __init__(self, url: str, ref: str, clone: Path) -> None:
        self.address = f"{url}#{ref}" if ref else url
        self._clone = clone
        try:
            self._git("init", "--quiet", "--bare", "--template=")
            options = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
            self._git("fetch", *options, "--", url, ref or "HEAD")
            self.commit = self._git("rev-parse", "FETCH_HEAD^{commit}").strip()
            listing = self._git("ls-tree", "-r", "-l", "-z", self.commit)
        except ProgramFailed as error:
            raise Failure(
                f"cannot fetch {self.address} ({error}); check the address and the ref, "
                "and that git can reach it without a prompt"
            ) from None
        self._objects: dict[Entry, str] = {}
        for line in filter(None, listing.split("\0")):
            details, _, path = line.partition("\t")
            mode, _, name, size = details.split()
            is_file = mode.startswith("100")
            self._objects[Entry(path, is_file, int(size) if is_file else 0, mode == "100755")] = (
                name
            )

    def entries(self, path: str) -> Iterator[Entry]:
        for entry in self._objects:
            is_on_the_way = not entry.is_file and path.startswith(f"{entry.path}/")
            if is_on_the_way or f"{entry.path}/".startswith(f"{path}/"):
                yield entry

    def read(self, entry: Entry) -> bytes:
        return (self._clone / self._git("unpack-file", self._objects[entry]).strip()).read_bytes()

    def _git(self, *arguments: str) -> str:
        return run_git("--git-dir=.", *arguments, folder=self._clone, seconds=_GIT_SECONDS)
