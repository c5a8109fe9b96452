"""Decides on each file from what was installed, what is there now and what the plugin ships."""

from typing import Literal, NamedTuple

from total_recall.core.errors import Failure, explain
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.plan import Content
from total_recall.extensions.plugins.target import Target

Action = Literal["create", "update", "delete", "unchanged", "keep", "conflict"]


class FileChange(NamedTuple):
    path: str
    action: Action
    # Digests of the file as it is now and as the plugin ships it. Empty where there is none.
    present: str = ""
    shipped: str = ""
    note: str = ""


def decide(target: Target, path: str, installed: str, wanted: Content | None) -> FileChange:
    """`installed` is the digest that the plugin shipped last time, or empty."""
    shipped = target.digest(path, wanted.data if wanted else None)
    try:
        present = target.digest(path, target.read(path))
    except (Failure, OSError) as error:
        return FileChange(path, "conflict" if wanted else "keep", "", shipped, explain(error))
    action, note = _action(installed, present, shipped)
    if (
        action == "unchanged"
        and wanted
        and wanted.executable != disk.is_executable(target.top / path)
    ):
        action, note = "update", "only its mode"
    if action in ("create", "update", "delete"):
        try:
            require_writable(target.top / path)
        except Failure as error:
            action, note = "conflict", str(error)
    return FileChange(path, action, present, shipped, note)


def _action(installed: str, present: str, shipped: str) -> tuple[Action, str]:
    if present == shipped:
        return "unchanged", ""
    if not present:
        return "create", "it was deleted here" if installed else ""
    if present == installed:
        return "update" if shipped else "delete", ""
    if not installed:
        return "conflict", "another file is there; move it away"
    if not shipped:
        return "keep", "edited here, so it stays"
    if shipped == installed:
        return "keep", "edited here, and used as it is"
    return "keep", "edited here, so the plugin's new version is NOT taken"
