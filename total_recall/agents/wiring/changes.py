"""Gathers the edits to agents' files into one plan. A fault in one part stops no other."""

import contextlib
import os
import re
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from total_recall.agents.wiring.editor import Trace
from total_recall.agents.wiring.launcher import Launcher
from total_recall.agents.wiring.outcome import Outcome
from total_recall.agents.wiring.parts import Part
from total_recall.agents.wiring.state import read_connections, save_connections
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_exactly
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Edit, Plan


class Changes:
    def __init__(self, workspace: Workspace) -> None:
        self.connections = read_connections(workspace)
        self.outcomes: list[Outcome] = []
        self._workspace = workspace
        self._plan = Plan()
        # Each file as the plan leaves it so far. None stands for no file.
        self._texts: dict[Path, str | None] = {}
        self._own_folders: set[Path] = set()

    def add(self, host: str, part: Part, launcher: Launcher, *, secret: bool = False) -> None:
        """With `secret`, the file is made private before the part goes in."""

        def work(text: str | None) -> str:
            files = self.connections.setdefault(host, {})
            was_there = part.removed(text or "", Trace()) != (text or "")
            trace = files.get(part.path)
            if trace is None or text is None:
                # A part with no trace came from another workspace.
                trace = Trace() if was_there else Trace(_missing_parts(part.path))
            is_changed = self._edit(part.path, lambda now: part.added(now, trace, launcher))
            files[part.path] = trace
            if secret and text is not None and not self._workspace.dry_run:
                part.path.chmod(0o600)
            return "unchanged" if not is_changed else "update" if was_there else "add"

        self._attempt(host, part, work)

    def remove(self, host: str, part: Part) -> None:
        trace = self.connections.get(host, {}).get(part.path, Trace())

        def edit(text: str) -> str | None:
            rest = part.removed(text, trace)
            return None if not rest and text and trace.created_parts else rest

        def work(text: str | None) -> str:
            self._own_folders.update(part.path.parents[: max(trace.created_parts - 1, 0)])
            return "remove" if text and self._edit(part.path, edit) else "unchanged"

        self._attempt(host, part, work)

    def launchers(self, part: Part) -> set[Launcher]:
        """None, if its file cannot be read: adding or removing the part reports that."""
        try:
            return part.launchers(self._text(part.path) or "")
        except (Failure, OSError):
            return set()

    def commit(self) -> None:
        save_connections(self._workspace, self._plan, self.connections)
        self._workspace.commit(self._plan)

    def remove_empty_folders(self) -> None:
        """Those that we created."""
        for folder in [] if self._workspace.dry_run else sorted(self._own_folders, reverse=True):
            with contextlib.suppress(OSError):
                folder.rmdir()

    def _attempt(self, host: str, part: Part, work: Callable[[str | None], str]) -> None:
        try:
            action, reason = work(self._text(part.path)), ""
        except Failure as error:
            action, reason = "failed", str(error)
        except OSError as error:
            action, reason = "failed", f"{error.strerror}; check what it is and who owns it"
        self.outcomes.append(Outcome(host, part.label, str(part.path), action, reason))

    def _text(self, path: Path) -> str | None:
        if path not in self._texts:
            self._texts[path] = read_exactly(path)
        return self._texts[path]

    def _edit(self, path: Path, edit: Edit) -> bool:
        seen = self._text(path) or ""
        new = edit(seen)
        if new == seen:
            return False
        if _stray_bytes(new or "") > _stray_bytes(seen):  # the agent might refuse the whole file
            raise Failure("the path of the workspace or the program is not UTF-8; rename it")
        require_writable(Path(os.path.realpath(path)))
        # A running agent may save its settings between now and the commit.
        self._plan.edit(path, lambda text: new if text == seen else edit(text))
        self._texts[path] = new
        return True


def _stray_bytes(text: str) -> int:
    return len(re.findall("[\udc80-\udcff]", text))


def _missing_parts(path: Path) -> int:
    return len(list(takewhile(lambda part: not os.path.lexists(part), (path, *path.parents))))
