"""Where a project's team file is, whether it may be read, and whether it has changed since."""

import os

from total_recall.core.workspace import files
from total_recall.core.workspace.projects import checkout_of, name_of

TEAM_FILE = ".total-recall-team/memory.jsonl"
# In memory/state. By the path of each team file: the `version` that was read, its `project`,
# and whether the user has `synced` it.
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


def is_trusted(state: str, path: str) -> bool:
    """Whether the user has synced its repository, here or in another checkout."""
    synced = {
        known.get("project") or name_of(top_of(other))
        for other, known in files.load(f"{state}/{KNOWN_TEAM_FILES}").items()
        if known.get("synced")
    }
    # Until a repository gets a remote, it is known by its folder.
    return not synced.isdisjoint((name_of(top_of(path)), top_of(path)))


def top_of(path: str) -> str:
    """The checkout that holds a team file."""
    return path.removesuffix(f"/{TEAM_FILE}")
