"""Which paths a plugin may name, and which it may never write."""

import re
import unicodedata
from pathlib import PurePosixPath

from total_recall.core import limits
from total_recall.core.errors import BadUsage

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
