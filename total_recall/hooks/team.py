"""Where a project's team file is, and whether it has changed since it was read."""

import os

from total_recall.hooks import files
from total_recall.workspace.projects import checkout_of

TEAM_FILE = ".total-recall-team/memory.jsonl"
# In memory/state. By the path of each team file: the `version` that was read, and `synced`.
KNOWN_TEAM_FILES = "team-files.json"


def team_file(folder: "str | os.PathLike[str]") -> str:
    """At the top of the checkout that holds a folder."""
    folder = os.path.realpath(folder)
    return os.path.join(checkout_of(folder) or folder, TEAM_FILE)


def is_unread(state: str, path: str) -> bool:
    if not (version := files.version_of(path)):
        return False
    known = files.load(f"{state}/{KNOWN_TEAM_FILES}")
    return bool(version != known.get(path, {}).get("version"))
