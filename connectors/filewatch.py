"""Notices that a watched file changed. The first sight of a file is silent."""

from datetime import datetime
from pathlib import Path

from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core.errors import explain
from total_recall.core.text.display import digest
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

_IMPORTANCE = {"favorites.md": 0.6, "observations.md": 0.5}


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    events, problems, seen = [], [], {}
    for path in map(workspace.paths.resolve, workspace.settings.connectors.filewatch.watch_files):
        name = workspace.paths.show(path)
        # The shell version knew a file by its last name only.
        before = state.get(name) or state.get(f"fw-{path.name}")
        try:
            status = path.stat()
        except OSError as error:
            if not isinstance(error, FileNotFoundError):
                problems.append(explain(error))
            if before:  # an editor may be swapping it
                seen[name] = before
            continue
        seen[name] = {"mtime": str(int(status.st_mtime)), "size": str(status.st_size)}
        if isinstance(before, dict) and before != seen[name]:
            events.append(_changed(path, before, seen[name], workspace.now()))
    return Poll(events, seen, problems)


def _changed(path: Path, before: Record, after: Record, now: datetime) -> Event:
    size = int(after["size"])
    return Event(
        id=f"fw-{path.name}-{after['mtime']}-{digest(str(path), after['size'], length=6)}",
        source="filewatch",
        type="observations_updated",
        timestamp=now,
        importance=_IMPORTANCE.get(path.name, 0.4),
        payload={
            "file": path.name,
            "path": str(path),
            "size_bytes": size,
            "size_delta": size - int(number(before.get("size"), 0, 1e18, 0)),
        },
    )
