"""Reads what `preparation` wrote: a head at a fixed place, and a brief for each project."""

from total_recall import __version__
from total_recall.hooks import files
from total_recall.workspace.projects import GLOBAL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Raise the number when the files' form changes.
FORMAT = f"{__version__} 1"


class Prepared:
    """`preparation.prepare` describes the keys."""

    def __init__(self, root: str, project: str = GLOBAL) -> None:
        head = files.load(head_file(root))
        is_ours = (head.get("format"), head.get("root")) == (FORMAT, root)
        # With other settings, recall may be off or a project excluded.
        self.head: dict[str, Any] = head if is_ours and _unchanged(head["settings"]) else {}
        self.brief: dict[str, Any] = {}
        self._lacks_project = False
        if self.head:
            own = files.load(brief_file(head["briefs"], project))
            self.brief = own or files.load(brief_file(head["briefs"], GLOBAL))
            self._lacks_project = not own and files.checksum(project) in head["known_projects"]

    def is_fresh(self) -> bool:
        return (
            bool(self.brief)
            and not self._lacks_project
            and self.head["from"] <= files.now() < self.head["until"]
            and _unchanged(self.head["sources"])
        )

    def has_heard_others(self, host: str) -> bool:
        """False if another agent has written to its transcripts since."""
        watched = self.head["transcripts"]
        return all(_unchanged(watched[other]) for other in watched if other != host)


def head_file(root: str) -> str:
    """The settings cannot move it, since finding them would take too long."""
    return f"{root}/memory/derived/hooks.json"


def brief_file(folder: str, project: str) -> str:
    return f"{folder}/{files.checksum(project)}.json"


def logs_folder(root: str) -> str:
    head = files.load(head_file(root))
    return str(head["logs"]) if head.get("root") == root else f"{root}/logs"


def _unchanged(versions: dict[str, str]) -> bool:
    return all(files.version_of(path) == version for path, version in versions.items())
