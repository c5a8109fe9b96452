"""Whether a stage has work, found out without starting it. Each test loads only what it needs.

A test gets a workspace in a dry run. It may say yes in vain, and never calls a model.
"""

import os
from collections.abc import Callable
from pathlib import Path

from total_recall.core.text.display import digest
from total_recall.core.workspace.files import load, names_in, version_of
from total_recall.core.workspace.home import Workspace
from total_recall.store.team_files import KNOWN_TEAM_FILES


def _observer(workspace: Workspace) -> bool:
    from total_recall.store.lessons.signatures import WAITING
    from total_recall.store.transcripts import Cursors, stored_files

    state, (files, errors) = workspace.paths.state, stored_files(workspace)
    is_queued = any(names_in(str(state / folder)) for folder in ("unobserved", WAITING))
    return bool(is_queued or errors or Cursors(workspace).unread(files))


def _sync(workspace: Workspace) -> bool:
    names = ("sync-remote.json", KNOWN_TEAM_FILES)
    return any(load(str(workspace.paths.state / name)) for name in names)


def _compile(workspace: Workspace) -> bool:
    from total_recall.context.instructions.stage import is_outdated

    return is_outdated(workspace)


def _sweep(workspace: Workspace) -> bool:
    from total_recall.ambient.sensors.sources import enabled_sources

    return any(source.module != "filewatch" for source in enabled_sources(workspace))


def _rumination(workspace: Workspace) -> bool:
    from total_recall.ambient.rumination.stage import has_work

    return has_work(workspace)


def _actions(workspace: Workspace) -> bool:
    from total_recall.ambient.actions import has_work

    return has_work(workspace)


def _select(workspace: Workspace) -> bool:
    from total_recall.ambient.buffer import write_buffer

    write_buffer(workspace)
    return False  # unless it would have written


def _surface(workspace: Workspace) -> bool:
    from total_recall.ambient.alerts import surface_alerts

    return bool(surface_alerts(workspace, lambda: "The brief").data["sent"])


def _inject(workspace: Workspace) -> bool:
    from total_recall.ambient.buffer import inject

    return "message" in inject(workspace).data


_TESTS: dict[str, Callable[[Workspace], bool]] = {
    "observer": _observer,
    "reflector": lambda _: False,
    "sync": _sync,
    "index": lambda _: False,
    "compile": _compile,
    "sensor-sweep": _sweep,
    "rumination": _rumination,
    "ambient-actions": _actions,
    "preconscious-select": _select,
    "emergency-surface": _surface,
    "buffer-inject": _inject,
}


def has_work(workspace: Workspace, job: str) -> bool:
    """A job with no test always has. So has one whose test fails: the stage will say why."""
    workspace.unapplied.clear()
    try:
        return job not in _TESTS or _TESTS[job](workspace) or bool(workspace.unapplied)
    except Exception:
        return True


def inputs_of(workspace: Workspace, job: str) -> str:
    """Changes with the settings, and with the files whose every change is work for the job."""
    paths = workspace.paths
    watched = [workspace.settings_file, paths.dotenv]
    if job in ("observer", "reflector", "index"):
        watched.append(paths.observations)
    if job == "sensor-sweep":
        watched += map(paths.resolve, workspace.settings.connectors.filewatch.watch_files)
    if job == "index":
        others = (paths.state, paths.derived, paths.bus.parent, paths.sensor_state, paths.logs)
        memory = (path for path in _files(paths.memory, others) if path != paths.buffer)
        watched += [paths.moves, *memory, *_files(paths.vault, ())]
    return digest(*map(version_of, watched))


def _files(folder: Path, skipped: tuple[Path, ...]) -> list[Path]:
    found = []
    for place, folders, names in os.walk(folder):
        folders[:] = sorted(
            one for one in folders if Path(place, one) not in skipped and one[0] != "."
        )
        found += [Path(place, name) for name in sorted(names) if name[0] != "."]
    return found
