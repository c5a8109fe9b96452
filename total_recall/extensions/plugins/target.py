"""The workspace or the project that a plugin goes into, and its files as they are now."""

import contextlib
import re
from pathlib import Path

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text import block
from total_recall.core.text.encoding import decode
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import Installed
from total_recall.extensions.plugins.bundle import SKILL
from total_recall.extensions.plugins.names import fault_in
from total_recall.store.commands.catalogue import read_plain_file
from total_recall.store.commands.scopes import Scope, machine_scope, project_scope
from total_recall.store.commands.script import sha256

STALE = "make a new plan and read it. Nothing was changed"


class Target:
    """Paths are strings that start at `top`."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.top = scope.top
        self.is_project = scope.kind == "project"
        # As the record has them.
        self.folder = str(self.top) if self.is_project else ""
        self.project = scope.name
        self._seen: dict[str, bytes | None] = {}

    def code_folder(self, plugin: str) -> str:
        beside = self.scope.folder.parent if self.is_project else self.top
        return str(beside.relative_to(self.top) / "plugins" / plugin)

    def command_file(self, name: str) -> str:
        return str(self.scope.path(name).relative_to(self.top))

    def skill_folders(self) -> list[str]:
        if not self.is_project:
            return ["skills"]
        uses_claude = any((self.top / name).exists() for name in (".claude", "CLAUDE.md"))
        return [".agents/skills", *[".claude/skills"] * uses_claude]

    def read(self, path: str) -> bytes | None:
        """Raises a Failure for a link, or for anything else that is no plain file."""
        if path not in self._seen:
            self._seen[path] = self._read(path)
        return self._seen[path]

    def require_unchanged(self) -> None:
        for path, data in self._seen.items():
            if self._read(path) != data:
                raise Failure(f"{self.top / path} has just changed; {STALE}")

    def digest(self, path: str, data: bytes | None) -> str:
        """Of a file without what we keep up to date in it, which is no edit. Empty for no file."""
        if data is None:
            return ""
        if (self.top / path).parent == self.scope.folder:
            return sha256(re.sub(r"(?m)^(# pinned\S*) \w{64}", r"\1", decode(data)[0]))
        if path.endswith(f"/{SKILL}"):
            with contextlib.suppress(Failure):
                return sha256(block.without_block(decode(data)[0]))
        return sha256(data)

    def _read(self, path: str) -> bytes | None:
        if path.startswith("/") or ".." in path.split("/"):  # the record was edited
            raise Failure(f"{path} {fault_in(path)}")
        return read_plain_file(self.top / path, limits.PLUGIN_BYTES)


def find_target(workspace: Workspace, project: Path | None) -> Target:
    if project is None:
        return Target(machine_scope(workspace))
    scope = project_scope(project)
    if scope.top != project.resolve():  # or files would land outside the folder that was named
        raise BadUsage(f"{project} lies inside the project {scope.top}; give --project that folder")
    return Target(scope)


def target_of(workspace: Workspace, plugin: Installed) -> Target:
    if not plugin.folder:
        return Target(machine_scope(workspace))
    # From the record: the project may have lost its folder, or gained a repository around it.
    top = Path(plugin.folder)
    found = project_scope(top)
    return Target(Scope("project", plugin.project, top, top / found.folder.relative_to(found.top)))
