"""Reads what `context.cache` wrote: a head at a fixed place, and a brief for each context key."""

from total_recall.core.version import __version__
from total_recall.core.workspace import files
from total_recall.core.workspace.projects import GLOBAL, KnownProjects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Raise the number when the files' form changes.
FORMAT = f"{__version__} 4"

# Who speaks in a prompt that came through MCP or in a headless run.
NOT_THE_USER = "an agent or script"

# Where an agent works: a project, a host and a folder. Without the last two, any in the project.
ContextKey = tuple[str, str, str]


class Prepared:
    """`context.cache` describes the keys of `head` and `brief`."""

    def __init__(self, root: str, context_key: ContextKey = (GLOBAL, "", "")) -> None:
        head = files.load(head_file(root))
        is_ours = (head.get("format"), head.get("root")) == (FORMAT, root)
        # With other settings, recall may be off or a project excluded.
        self.head: dict[str, Any] = (
            head if is_ours and files.are_unchanged(head["settings"]) else {}
        )
        self.brief: dict[str, Any] = {}
        # A more general brief will do, unless it lacks memories.
        self.is_exact = self._is_complete = False
        if self.head:
            self._load_brief(context_key)

    def _load_brief(self, context_key: ContextKey) -> None:
        project, host, _ = context_key
        for tried in (context_key, (project, "", ""), (GLOBAL, "", "")):
            if brief := files.load(brief_file(self.head["briefs"], tried)):
                self.brief, self.is_exact = brief, tried == context_key
                self._is_complete = (
                    tried[0] == project or files.checksum(project) not in self.head["projects"]
                ) and (self.is_exact or host not in self.head["agents"])
                return

    def is_fresh(self) -> bool:
        return (
            self._is_complete
            and self.head["from"] <= files.now() < self.head["until"]
            and files.are_unchanged(self.head["sources"] | self.brief["sources"])
        )

    def has_heard_others(self, host: str) -> bool:
        """False if another agent has written to its transcripts since."""
        watched = self.head["transcripts"]
        return all(files.are_unchanged(watched[other]) for other in watched if other != host)

    def excludes(self, folder: str, project: str) -> bool:
        if not self.head["excluded"]:
            return False
        from total_recall.core.workspace.privacy import is_excluded

        return is_excluded(folder, project, set(self.head["excluded"]))


def known_projects(root: str) -> KnownProjects:
    return KnownProjects(files.load(head_file(root)).get("known", {}))


def head_file(root: str) -> str:
    """The settings cannot move it, since finding them would take too long."""
    return f"{root}/memory/derived/hooks.json"


def brief_file(folder: str, context_key: ContextKey) -> str:
    return f"{folder}/{files.checksum(repr(context_key))}.json"
