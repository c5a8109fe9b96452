"""plugin.yaml, which is read as leniently as the settings, and the paths that it may name."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from total_recall.core import limits
from total_recall.core.errors import BadSetting, BadUsage
from total_recall.core.settings.reader import Reader
from total_recall.core.settings.schema import Command, Section, setting
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import NotText, parse_text
from total_recall.core.text.front_matter import BadYaml, load_yaml
from total_recall.core.text.values import suggestion
from total_recall.store.commands.scopes import NAME_RULE, is_name
from total_recall.store.commands.script import RISKS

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

MANIFEST = "plugin.yaml"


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


def protection_of(path: str) -> str:
    """What kind of protected file a path is or lies in, or nothing."""
    parts = folded(path).split("/")
    matches = (
        kind
        for kind, pattern in _PROTECTED.items()
        if any(re.fullmatch(pattern, part.rstrip(". ") or part) for part in parts)
    )
    return next(matches, "")


def folded(path: str) -> str:
    """As a file system that ignores case and Unicode forms sees it."""
    return unicodedata.normalize("NFKC", path).casefold()


def tidy(written: str) -> str:
    """Without a leading `./` or a closing slash."""
    return str(PurePosixPath(written.strip()))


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
    faults = [one_line(f"{MANIFEST}: {fault}") for fault in _faults(manifest, raw)]
    if faults:
        raise BadPlugin("\n".join([*faults, *unknown]))
    return manifest, unknown


def _tidy(manifest: Manifest) -> None:
    manifest.name = manifest.name.strip().lower()
    manifest.version = one_line(manifest.version)
    manifest.description = one_line(manifest.description)
    listed = re.findall(r"[^\s,]+", " ".join(manifest.access.env))
    manifest.access.env = sorted(set(listed))
    for paths in (manifest.nodes, manifest.skills, manifest.files):
        paths[:] = dict.fromkeys(map(tidy, paths))
    for verb in manifest.commands.values():
        verb.risk = verb.risk.strip().lower()
    programs: list[Verb | Sensor] = [*manifest.commands.values(), *manifest.connectors.values()]
    for program in programs:
        program.script = program.script and tidy(program.script)


def _faults(manifest: Manifest, raw: dict[str, object]) -> Iterator[str]:
    if not is_name(manifest.name):
        yield f"name is {_shown(manifest.name)}; {NAME_RULE}"
    if not manifest.version:
        yield "version is missing; add a line such as `version: 1.0.0`"
    if not (manifest.scripts() or manifest.nodes or manifest.skills):
        yield "it declares nothing; add commands, connectors, nodes or skills"
    for name in manifest.access.env:
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            yield "access.env takes only the names of variables, such as SHOP_TOKEN"
    yield from _program_faults(manifest, raw)
    yield from _path_faults(manifest)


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
        elif kind := protection_of(path):
            yield f"{key} has {path!r}, but a plugin never writes {kind}; leave it out"


def _shown(value: str) -> str:
    return repr(value) if value else "missing"
