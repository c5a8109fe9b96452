"""Reads a plugin from a folder or a git repository: plugin.yaml, and the files that it names.

The manifest is read as leniently as the settings. The files are read once, so that what was hashed
is what is written.
"""

import os
import re
import stat
import tempfile
import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.errors import BadSetting, BadUsage, Failure
from total_recall.core.outside.programs import ProgramFailed, as_address, run_git
from total_recall.core.settings.reader import Reader
from total_recall.core.settings.schema import Command, Section, setting
from total_recall.core.text import block
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import NotText, decode, parse_text
from total_recall.core.text.front_matter import BadYaml, load_yaml
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.plan import Content
from total_recall.core.workspace.projects import as_folder
from total_recall.store.commands.scopes import NAME_RULE, is_name
from total_recall.store.commands.script import RISKS, as_bytes, interpreter
from total_recall.store.vault.node import UNDATED, Node
from total_recall.store.vault.node_file import parse_node

MANIFEST = "plugin.yaml"
SKILL = "SKILL.md"

_GIT_SECONDS = 120
# Not `helper::address`, by which git runs a program, and no host or user that begins with a dash.
_URL = r"(?i)(?:https?|ssh|git|file)://(?!-)(?![^/]*@-).+|(?:\w[\w.-]*@)?\w[\w.-]*:(?![:-]|//).+"
_REF = r"\w[\w./+@-]*"

_PROTECTED = {
    # .env, .git, .mcp.json and each agent's folder, also of agents that are yet to come.
    "a hidden file": r"\..*",
    "an environment file": r".*\.env(\..*)?",
    "a lock file": (
        r"(.*[.-]|py)?lock(\.(.*\.)?(json|ya?ml|toml|hcl))?|.*\.(lockb|lockfile)|go\.(work\.)?sum"
        r"|.*shrinkwrap\.(json|yaml)|.*\.resolved"
    ),
    "an agent's settings or instructions": (
        r"(agents|claude|gemini)(\.\w+)?\.md|(openclaw|opencode|claude_desktop_config)\.jsonc?"
    ),
    "a cache": "__pycache__",
}


class BadPlugin(BadUsage):
    code = "bad_plugin"


def fault_in(path: str) -> str:
    """Why a path cannot be one of a plugin's, or nothing."""
    parts = path.split("/")
    if path.startswith(("/", "~")) or re.match("[A-Za-z]:", path) or ".." in parts:
        return "leads out of the plugin; use a path inside it, without `..`"
    if "\\" in path or not path.isprintable() or any(p != p.strip() or p in "." for p in parts):
        return "has a backslash, a control character or a space at an end; rename it"
    longest = max(len(part.encode()) for part in parts)
    if longest > limits.PLUGIN_NAME_BYTES or len(path.encode()) > limits.PLUGIN_PATH_BYTES:
        name, whole = limits.PLUGIN_NAME_BYTES, limits.PLUGIN_PATH_BYTES
        return f"is too long; keep a name to {name} bytes, a path to {whole}"
    return ""


def _protection_of(path: str) -> str:
    """What kind of protected file a path is or lies in, or nothing."""
    parts = [part.rstrip(". ") or part for part in _folded(path).split("/")]
    for kind, pattern in _PROTECTED.items():
        if any(re.fullmatch(pattern, part) for part in parts):
            return kind
    return ""


def _folded(path: str) -> str:
    """As a file system that ignores case and Unicode forms sees it."""
    return unicodedata.normalize("NFKC", path).casefold()


class Access(Section):
    env: list[str] = setting([], "The variables of .env that its programs get, and no others")
    network: list[str] = setting([], "Hosts that it calls")
    reads: list[str] = setting([], "What it reads outside its own files")
    writes: list[str] = setting([], "What it changes")
    programs: list[str] = setting([], "Programs that it starts")


class Verb(Section):
    shorthand = "script"

    script: str = setting("", "")
    help: str = setting("", "")
    risk: str = setting("", "")


class Sensor(Section):
    shorthand = "script"

    script: str = setting("", "")
    arguments: Command = setting("", "")
    timeout_seconds: float = setting(0, "0: connectors.timeout_seconds", within=(0, 86400))


class Manifest(Section):
    # For people who read the file.
    retired = ("author", "license", "homepage")

    name: str = setting("", "")
    version: str = setting("", "")
    description: str = setting("", "")
    access: Access
    commands: dict[str, Verb] = setting({}, "")
    connectors: dict[str, Sensor] = setting({}, "")
    nodes: list[str] = setting([], "Markdown files, or folders of them")
    skills: list[str] = setting([], "Folders that hold a SKILL.md")
    files: list[str] = setting([], "What else its scripts need")

    def scripts(self) -> dict[str, str]:
        """By the field that names each."""
        return {
            **{f"commands.{name}.script": each.script for name, each in self.commands.items()},
            **{f"connectors.{name}.script": each.script for name, each in self.connectors.items()},
        }


class _Reader(Reader):
    def expand(self, text: str, key: str, active: bool) -> str:
        return text  # a stranger's ${VARIABLE} must not fetch the user's secret


def read_manifest(data: bytes) -> tuple[Manifest, list[str]]:
    """With a warning for each key that is not known."""
    reader = _Reader(Path(MANIFEST), {})
    try:
        raw = load_yaml(parse_text(data, MANIFEST), max_kilobytes=limits.MANIFEST_KILOBYTES) or {}
        manifest = reader.section(Manifest, raw)
    except BadYaml as error:
        raise BadPlugin(f"{MANIFEST}{f', line {error.line}' * bool(error.line)}: {error}") from None
    except (BadSetting, NotText) as error:
        raise BadPlugin(one_line(str(error))) from None
    _tidy(manifest)
    unknown = sorted(one_line(text).replace("a setting", "a field") for text in reader.unknown)
    found = (*_field_faults(manifest), *_program_faults(manifest, raw), *_path_faults(manifest))
    if faults := [one_line(f"{MANIFEST}: {fault}") for fault in found]:
        raise BadPlugin("\n".join([*faults, *unknown]))
    return manifest, unknown


def _tidy(manifest: Manifest) -> None:
    """A path loses a leading `./` and a closing slash."""
    manifest.name = manifest.name.strip().lower()
    manifest.version = one_line(manifest.version)
    manifest.description = one_line(manifest.description)
    listed = re.findall(r"[^\s,]+", " ".join(manifest.access.env))
    manifest.access.env = sorted(set(listed))
    for paths in (manifest.nodes, manifest.skills, manifest.files):
        paths[:] = dict.fromkeys(str(PurePosixPath(path.strip())) for path in paths)
    for verb in manifest.commands.values():
        verb.risk = verb.risk.strip().lower()
    programs: list[Verb | Sensor] = [*manifest.commands.values(), *manifest.connectors.values()]
    for program in programs:
        program.script = program.script and str(PurePosixPath(program.script.strip()))


def _field_faults(manifest: Manifest) -> Iterator[str]:
    if not is_name(manifest.name):
        yield f"name is {_shown(manifest.name)}; {NAME_RULE}"
    if not manifest.version:
        yield "version is missing; add a line such as `version: 1.0.0`"
    if not (manifest.scripts() or manifest.nodes or manifest.skills):
        yield "it declares nothing; add commands, connectors, nodes or skills"
    for name in manifest.access.env:
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            yield "access.env takes only the names of variables, such as SHOP_TOKEN"


def _program_faults(manifest: Manifest, raw: dict[str, object]) -> Iterator[str]:
    for key, table in raw.items():
        kind = key.strip().lower()
        # As written, because the reader passes over a name with nothing after it.
        for name in table if kind in ("commands", "connectors") and isinstance(table, dict) else ():
            if not is_name(name):
                yield f"{kind} has the name {name!r}; {NAME_RULE}"
            if not getattr(getattr(manifest, kind).get(name), "script", ""):
                yield f"{kind}.{name}.script is missing; name the file that runs"
    for name, verb in manifest.commands.items():
        if not verb.help.strip():
            yield f"commands.{name}.help is missing; say in a line what it does"
        if verb.risk not in RISKS:
            hint = suggestion(verb.risk, RISKS) or f"; use one of {', '.join(RISKS)}"
            yield f"commands.{name}.risk is {_shown(verb.risk)}{hint}"


def _path_faults(manifest: Manifest) -> Iterator[str]:
    lists = ((key, path) for key in ("nodes", "skills", "files") for path in getattr(manifest, key))
    for key, path in (*manifest.scripts().items(), *lists):
        if path == ".":
            yield f"{key} has the plugin's whole folder; name a file or a folder inside it"
        elif path and (fault := fault_in(path)):
            yield f"{key} has {path!r}, which {fault}"
        elif kind := _protection_of(path):
            yield f"{key} has {path!r}, but a plugin never writes {kind}; leave it out"


def _shown(value: str) -> str:
    return repr(value) if value else "missing"


class _Entry(NamedTuple):
    path: str
    # A link, a submodule or a device is not.
    is_file: bool
    size: int
    executable: bool
    read: Callable[[], bytes]


class Bundle:
    def __init__(self, address: str, commit: str, find: Callable[[str], Iterator[_Entry]]) -> None:
        """`find` gives the files at a path or below it. A link on the way is all there is."""
        if not any(entry.path == MANIFEST for entry in find(MANIFEST)):
            raise BadPlugin(f"{address} has no {MANIFEST}; name a plugin's top folder")
        self.address, self.commit = address, commit
        self._find = find
        self._bytes = 0
        self._left_out: list[str] = []
        # Every file that was read, by its path in the source.
        self.contents: dict[str, Content] = {}
        # Of those, the manifest, the scripts and what they need.
        self.code = self._read("the plugin", MANIFEST)
        self.manifest, unknown = read_manifest(self.code[MANIFEST].data)
        for key, path in self.manifest.scripts().items():
            self.code[path] = self._script(key, path)
        for path in self.manifest.files:
            self.code |= self._read("files", path)
        # By paths that begin with the skill's name.
        self.skills = dict(self._skills())
        # By the ids that the plugin gives them.
        self.nodes = dict(self._nodes())
        self.warnings = [*unknown, *self._left_out]

    def _read(self, key: str, path: str) -> dict[str, Content]:
        """The file at a path, or those below it. `key` is the field that names it."""
        found, most = {}, limits.PLUGIN_FILES
        for entry in self._find(path):
            if entry.path not in self.contents and len(self.contents) + len(self._left_out) >= most:
                raise _wrong(key, path, f"takes the plugin over {most} files; name fewer")
            if fault := fault_in(entry.path):
                raise _wrong(key, entry.path, fault)
            if kind := _protection_of(entry.path):
                self._left_out.append(f"{entry.path} is left out: a plugin never writes {kind}")
            else:
                found[entry.path] = self.contents.get(entry.path) or self._content(key, entry)
        if not found:
            raise _wrong(key, path, f"is empty or not in {self.address}; correct the path")
        return found

    def _content(self, key: str, entry: _Entry) -> Content:
        wrong = partial(_wrong, key, entry.path)
        if not entry.is_file:
            raise wrong("is a link, a submodule or a device; use a plain file")
        self._bytes += entry.size
        if self._bytes > limits.PLUGIN_BYTES:
            raise wrong(f"takes the plugin over {limits.PLUGIN_BYTES >> 20} MB; leave it out")
        mine = f"{_folded(entry.path)}/"
        for other in self.contents:
            if mine.startswith(theirs := f"{_folded(other)}/") or theirs.startswith(mine):
                raise wrong(f"some systems cannot tell from {other}; rename it")
        self.contents[entry.path] = Content(entry.read(), entry.executable)
        return self.contents[entry.path]

    def _script(self, key: str, path: str) -> Content:
        content = self._read(key, path).get(path)
        if content is None:
            raise _wrong(key, path, "is a folder; name the file that runs")
        # Git and editors add a byte-order mark or CRLF, which interpreters trip over.
        text = decode(content.data)[0]
        try:
            interpreter(text)
        except Failure as error:
            raise _wrong(key, path, f"cannot run: {error}") from None
        return content._replace(data=as_bytes(text))

    def _skills(self) -> Iterator[tuple[str, Content]]:
        names, wrong = set(), partial(_wrong, "skills")
        for folder in self.manifest.skills:
            files, name = self._read("skills", folder), PurePosixPath(folder).name
            if (skill := f"{folder}/{SKILL}") not in files:
                raise wrong(folder, f"is no folder with a {SKILL}; name the skill's folder")
            if _folded(name) in names:
                raise wrong(folder, "has the name of another skill; rename it")
            names.add(_folded(name))
            try:
                if block.split(parse_text(files[skill].data, SKILL)).block:
                    raise Failure("it holds a block that `compile` wrote; delete the block")
            except Failure as error:
                raise wrong(skill, f"cannot be used: {error}") from None
            yield from ((name + path.removeprefix(folder), each) for path, each in files.items())

    def _nodes(self) -> Iterator[tuple[str, Node]]:
        paths: dict[str, str] = {}
        for named in self.manifest.nodes:
            files = self._read("nodes", named)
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


def read_bundle(typed: str) -> Bundle:
    folder = as_folder(typed)
    is_bare = all(os.path.exists(f"{folder}/{name}") for name in ("HEAD", "objects", "refs"))
    if typed and os.path.isdir(folder) and not is_bare:
        return Bundle(folder, "", partial(_find_in_folder, Path(os.path.realpath(folder))))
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
        return _read_repository(address, ref, Path(clone))


def _find_in_folder(top: Path, path: str) -> Iterator[_Entry]:
    for parent in reversed(Path(path).parents):
        if (top / parent).is_symlink():
            return _walk(top, str(parent))
    return _walk(top, path) if os.path.lexists(top / path) else iter(())


def _walk(top: Path, path: str) -> Iterator[_Entry]:
    def read() -> bytes:
        with open(os.open(top / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(found.st_size)

    found = os.lstat(top / path)
    # A folder with a bad name is handed on to be refused, which also bounds the depth.
    if stat.S_ISDIR(mode := found.st_mode) and not fault_in(path):
        for name in sorted(os.listdir(top / path)):
            yield from _walk(top, f"{path}/{name}")
    else:
        yield _Entry(path, stat.S_ISREG(mode), found.st_size, bool(mode & stat.S_IXUSR), read)


def _read_repository(url: str, ref: str, clone: Path) -> Bundle:
    """With no working tree, there is nothing for a hook, a filter or a submodule to act on."""
    git = partial(run_git, "--git-dir=.", folder=clone, seconds=_GIT_SECONDS)
    address = f"{url}#{ref}" if ref else url
    try:
        git("init", "--quiet", "--bare", "--template=")
        options = ("--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules")
        git("fetch", *options, "--", url, ref or "HEAD")
        commit = git("rev-parse", "FETCH_HEAD^{commit}").strip()
        listing = git("ls-tree", "-r", "-l", "-z", commit)
    except ProgramFailed as error:
        raise Failure(
            f"cannot fetch {address} ({error}); check the address and the ref, "
            "and that git can reach it without a prompt"
        ) from None

    def read(name: str) -> bytes:
        return (clone / git("unpack-file", name).strip()).read_bytes()

    def find(wanted: str) -> Iterator[_Entry]:
        for entry in entries:
            is_on_the_way = not entry.is_file and wanted.startswith(f"{entry.path}/")
            if is_on_the_way or f"{entry.path}/".startswith(f"{wanted}/"):
                yield entry

    entries: list[_Entry] = []
    for line in filter(None, listing.split("\0")):
        details, _, path = line.partition("\t")
        mode, _, name, size = details.split()
        is_file = mode.startswith("100")
        length = int(size) if is_file else 0
        entries.append(_Entry(path, is_file, length, mode == "100755", partial(read, name)))
    return Bundle(address, commit, find)
