"""Gathers the edits to agents' files into one plan, and keeps a trace of each file.

A fault in one part stops no other.
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.editor import Trace
from total_recall.agents.parts import Launcher, Part
from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_exactly, read_text
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Edit, Plan

Connections = dict[str, dict[Path, Trace]]


class Outcome(NamedTuple):
    host: str
    part: str
    path: str
    # One of add, update, remove, unchanged, waiting (for a first rule) and failed.
    action: str
    error: str = ""

    @property
    def is_change(self) -> bool:
        return self.action in _DONE


_DONE = {"add": "added", "update": "updated", "remove": "removed"}
_STATES = {"unchanged": "unchanged", "waiting": "none yet", "failed": "FAILED"}


def report(
    outcomes: Sequence[Outcome], notes: Mapping[str, Sequence[str]], *, is_plan: bool
) -> Report:
    """`notes` has a key for each host."""
    words = _STATES | ({action: f"will {action}" for action in _DONE} if is_plan else _DONE)
    width = max((len(words[each.action]) for each in outcomes), default=0)
    lines = []
    for host, said in notes.items():
        rows = [
            f"{each.part:10}  {words[each.action]:{width}}  {_short(each.path)}"
            for each in outcomes
            if each.host == host
        ]
        lines += [host, *(f"  {line}" for line in (*rows, *said))]
    errors = (f"{each.path} was left alone: {each.error}" for each in outcomes if each.error)
    data = {
        "parts": [each._asdict() for each in outcomes],
        "notes": notes,
        "pending": is_plan and any(each.is_change for each in outcomes),
    }
    return Report("\n".join(lines), data, list(dict.fromkeys(errors)))


def _short(path: str) -> str:
    home = f"{Path.home()}/"
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path


def read_connections(workspace: Workspace) -> Connections:
    try:
        return {
            host: {Path(path): Trace(**fields) for path, fields in files.items()}
            for host, files in json.loads(read_text(_path(workspace)) or "{}").items()
        }
    except (ValueError, TypeError, AttributeError):
        raise Failure(
            f"{_path(workspace)} is damaged; delete it, then connect each agent again"
        ) from None


def save_connections(workspace: Workspace, plan: Plan, connections: Connections) -> None:
    """A host with no files is one that the user has disconnected."""

    def edit(_: str) -> str | None:
        saved = {
            host: {str(path): asdict(trace) for path, trace in files.items()}
            for host, files in connections.items()
        }
        return json.dumps(saved, indent=1) + "\n" if saved else None

    plan.edit(_path(workspace), edit)


def _path(workspace: Workspace) -> Path:
    return workspace.paths.state / "connections.json"


class Changes:
    def __init__(self, workspace: Workspace) -> None:
        self.connections = read_connections(workspace)
        self.outcomes: list[Outcome] = []
        self._workspace = workspace
        self._plan = Plan()
        # Each file as the plan leaves it so far. None stands for no file.
        self._texts: dict[Path, str | None] = {}
        # The files from which a part is taken, each with how much of its path we created.
        self._left: set[tuple[Path, int]] = set()

    def add(self, host: str, part: Part, launcher: Launcher, *, secret: bool = False) -> None:
        """With `secret`, the file is made private before the part goes in."""

        def work(text: str | None) -> str:
            files = self.connections.setdefault(host, {})
            was_there = part.removed(text or "", Trace()) != (text or "")
            # Another agent may read the same file.
            traces = (each.get(part.path) for each in (files, *self.connections.values()))
            trace = next(filter(None, traces), None)
            if trace is None or text is None:
                # A part with no trace came from another workspace.
                trace = Trace() if was_there else Trace(disk.missing_parts(part.path))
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
            self._left.add((part.path, trace.created_parts))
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
        # Twice, since one file may have brought the folder that holds another's.
        for path, created_parts in [] if self._workspace.dry_run else [*self._left] * 2:
            disk.remove_created_folders(path, created_parts)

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
