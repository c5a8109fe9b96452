"""Reads a plugin from a folder or a git repository, so that what was hashed is what is written."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple, Protocol

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.outside.programs import ProgramFailed, as_address, run_git
from total_recall.core.text import block
from total_recall.core.text.encoding import decode, parse_text
from total_recall.core.workspace.plan import Content
from total_recall.extensions.plugins.manifest import (
    MANIFEST,
    BadPlugin,
    Manifest,
    fault_in,
    folded,
    protection_of,
    read_manifest,
)
from total_recall.store.commands.script import interpreter, sha256
from total_recall.store.vault.node import UNDATED, Node
from total_recall.store.vault.node_file import parse_node

_GIT_SECONDS = 120
# Not `helper::address`, by which git runs a program, and no host or user that begins with a dash.
_URL = r"(?i)(?:https?|ssh|git|file)://(?!-)(?![^/]*@-).+|(?:\w[\w.-]*@)?\w[\w.-]*:(?![:-]|//).+"
_REF = r"\w[\w./+@-]*"

SKILL = "SKILL.md"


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


class Bundle(NamedTuple):
    address: str
    commit: str
    manifest: Manifest
    # The manifest, the scripts and what they need, by their paths in the source.
    code: dict[str, Content]
    # By paths that begin with the skill's name.
    skills: dict[str, Content]
    # By the ids that the plugin gives them.
    nodes: dict[str, Node]
    # The SHA-256 and the executable bit of every file that was read.
    digests: dict[str, tuple[str, bool]]
    warnings: list[str]


def read_bundle(typed: str) -> Bundle:
    with open_source(typed) as source:
        if not any(entry.path == MANIFEST for entry in source.entries(MANIFEST)):
            raise BadPlugin(f"{source.address} has no {MANIFEST}; name a plugin's top folder")
        reader = _Reader(source)
        code = reader.read("the plugin", MANIFEST)
        manifest, unknown = read_manifest(code[MANIFEST].data)
        for key, path in manifest.scripts().items():
            code[path] = _script(reader, key, path)
        for path in manifest.files:
            code |= reader.read("files", path)
        skills, nodes = dict(_skills(reader, manifest)), dict(_nodes(reader, manifest))
    digests = {
        path: (sha256(data), is_program) for path, (data, is_program) in reader.contents.items()
    }
    warnings = [*unknown, *reader.left_out]
    return Bundle(source.address, source.commit, manifest, code, skills, nodes, digests, warnings)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._bytes = 0
        self.contents: dict[str, Content] = {}
        self.left_out: list[str] = []

    def read(self, key: str, path: str) -> dict[str, Content]:
        """The file at a path, or those below it. `key` is the field that names it."""
        found = {}
        for entry in self._source.entries(path):
            if len(self.contents) + len(self.left_out) >= limits.PLUGIN_FILES + (
                entry.path in self.contents
            ):
                raise _wrong(
                    key, path, f"takes the plugin over {limits.PLUGIN_FILES} files; name fewer"
                )
            if fault := fault_in(entry.path):
                raise _wrong(key, entry.path, fault)
            if kind := protection_of(entry.path):
                self.left_out.append(f"{entry.path} is left out: a plugin never writes {kind}")
            else:
                found[entry.path] = self.contents.get(entry.path) or self._content(key, entry)
        if not found:
            raise _wrong(key, path, f"is empty or not in {self._source.address}; correct the path")
        return found

    def _content(self, key: str, entry: Entry) -> Content:
        if not entry.is_file:
            raise _wrong(key, entry.path, "is a link, a submodule or a device; use a plain file")
        self._bytes += entry.size
        if self._bytes > limits.PLUGIN_BYTES:
            raise _wrong(
                key,
                entry.path,
                f"takes the plugin over {limits.PLUGIN_BYTES >> 20} MB; leave it out",
            )
        mine = f"{folded(entry.path)}/"
        for other in self.contents:
            if mine.startswith(theirs := f"{folded(other)}/") or theirs.startswith(mine):
                raise _wrong(key, entry.path, f"some systems cannot tell from {other}; rename it")
        self.contents[entry.path] = Content(self._source.read(entry), entry.executable)
        return self.contents[entry.path]


def _script(reader: _Reader, key: str, path: str) -> Content:
    content = reader.read(key, path).get(path)
    if content is None:
        raise _wrong(key, path, "is a folder; name the file that runs")
    # Git and editors add a byte-order mark or CRLF, which interpreters trip over.
    text = decode(content.data)[0]
    try:
        interpreter(text)
    except Failure as error:
        raise _wrong(key, path, f"cannot run: {error}") from None
    return content._replace(data=text.encode(errors="surrogateescape"))


def _skills(reader: _Reader, manifest: Manifest) -> Iterator[tuple[str, Content]]:
    names = set()
    for folder in manifest.skills:
        files, name = reader.read("skills", folder), PurePosixPath(folder).name
        if f"{folder}/{SKILL}" not in files:
            raise _wrong("skills", folder, f"is no folder with a {SKILL}; name the skill's folder")
        if folded(name) in names:
            raise _wrong("skills", folder, "has the name of another skill; rename it")
        names.add(folded(name))
        try:
            if block.split(parse_text(files[f"{folder}/{SKILL}"].data, SKILL)).block:
                raise Failure("it holds a block that `compile` wrote; delete the block")
        except Failure as error:
            raise _wrong("skills", f"{folder}/{SKILL}", f"cannot be used: {error}") from None
        yield from ((name + path.removeprefix(folder), each) for path, each in files.items())


def _nodes(reader: _Reader, manifest: Manifest) -> Iterator[tuple[str, Node]]:
    paths: dict[str, str] = {}
    for named in manifest.nodes:
        files = reader.read("nodes", named)
        if not (markdown := [path for path in files if path.lower().endswith(".md")]):
            raise _wrong("nodes", named, "holds no .md file; a node is a Markdown file")
        for path in markdown:
            try:
                node = parse_node(parse_text(files[path].data, path), Path(), path, UNDATED)
            except Failure as error:
                raise BadPlugin(f"{MANIFEST}: nodes: {error}") from None
            if not node.body:
                raise _wrong("nodes", path, "has no text; write some below the front matter")
            if paths.setdefault(node.id, path) != path:
                raise _wrong("nodes", path, f"has the id of {paths[node.id]}; rename it")
            yield node.id, node


def _wrong(key: str, path: str, fault: str) -> BadPlugin:
    return BadPlugin(f"{MANIFEST}: {key} has {path!r}, which {fault}")
