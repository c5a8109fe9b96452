"""Writes what hooks read, so that they need neither the settings nor the parsers."""

import os
import shutil
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from pathlib import Path

from total_recall.agents.hook_events import EVENTS
from total_recall.agents.transcripts import stores
from total_recall.context.cache.briefs import Briefs
from total_recall.context.hooks.prepared import FORMAT, ContextKey, brief_file, head_file
from total_recall.core.workspace import files
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.locks import locked
from total_recall.core.workspace.privacy import excluded_patterns
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import Record
from total_recall.store.capture.sources import DATABASES
from total_recall.store.events.history import history_files
from total_recall.store.vault.facts_file import FactsFile
from total_recall.store.vault.files import fingerprint, list_files

# Any other is prepared when a session starts there.
_LATEST_PROJECTS = 4
_LATEST_KEYS = 6
_LATEST_TRANSCRIPTS = 5


def prepare(workspace: Workspace, asked: Iterable[ContextKey] = ()) -> None:
    """`asked` are those that a hook found missing or stale."""
    if workspace.dry_run:
        return
    settings = files.versions([workspace.settings_file, workspace.paths.dotenv])
    # A server's settings may be older than their files.
    given, workspace = workspace, Workspace(workspace.root, name=workspace.name)
    workspace.warnings = given.warnings
    head_path, folder = head_file(str(workspace.root)), str(workspace.paths.briefs)
    # One at a time, or a slow one could bring back what `forget` has just erased.
    with locked(workspace.paths.lock("prepare")):
        try:
            head, briefs = _head(workspace), Briefs(workspace)
            known = briefs.projects()
            earlier = map(tuple, files.load(head_path).get("keys", ()))
            with_host = (key for key in (*asked, *earlier) if key[1])  # a trial has none
            context_keys = list(dict.fromkeys(with_host))[:_LATEST_KEYS]
            general = [(project, "", "") for project in (GLOBAL, *known[:_LATEST_PROJECTS])]
            _save_only(folder, {key: briefs.of(*key) for key in (*general, *context_keys)})
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        head |= {"projects": list(map(files.checksum, known)), "agents": briefs.agents()}
        files.save(head_path, head | {"keys": context_keys, "briefs": folder, "settings": settings})


def _save_only(folder: str, briefs: dict[ContextKey, Record]) -> None:
    by_path = {brief_file(folder, context_key): brief for context_key, brief in briefs.items()}
    for path, brief in by_path.items():
        files.save(path, brief)
    for path in {f"{folder}/{name}" for name in os.listdir(folder)} - by_path.keys():
        files.remove(path)


def _head(workspace: Workspace) -> Record:
    """Taken before anything is read, so that a change meanwhile shows as one."""
    settings, paths, today = workspace.settings, workspace.paths, workspace.today()
    start, end = (
        datetime.combine(day, time(), workspace.zone) for day in (today, today + timedelta(days=1))
    )
    return {
        "format": FORMAT,
        "root": str(workspace.root),
        "state": str(paths.state),
        "logs": str(paths.logs),
        "index": str(workspace.paths.database("index")),
        "user_name": settings.profile.primary_user_name,
        "budget": settings.context.budget_tokens,
        "memories_per_prompt": settings.hooks.memories_per_prompt,
        "recall_off": _switched_off(settings.hooks.recall),
        "lessons_off": _switched_off(settings.hosts) if settings.hooks.lessons else list(EVENTS),
        "pick_up": settings.sharing.pick_up,
        "excluded": sorted(excluded_patterns(workspace)),
        "known": vars(workspace.known_projects()),
        "utc_offset": int((start.utcoffset() or timedelta()).total_seconds()),
        # It holds for this day, and while these files stay as they are.
        "from": start.timestamp(),
        "until": end.timestamp(),
        "sources": files.versions(_sources(workspace)),
        "transcripts": _transcripts(workspace),
        "vault": fingerprint(paths.vault),
    }


def _switched_off(section: object) -> list[str]:
    return [host for host in EVENTS if not getattr(section, host.replace("-", "_"))]


def _sources(workspace: Workspace) -> list[Path]:
    """What a context is made from. Looking at every node would take a hook too long.

    A test compares this with the files that `context` opens.
    """
    paths, today, drafts = workspace.paths, workspace.today(), workspace.paths.drafts
    node_folders = {os.path.dirname(name) for name in list_files(paths.vault)}
    return [
        *(paths.observations, paths.favorites, paths.buffer, workspace.paths.reminders),
        *(paths.daily_note(today), paths.daily_note(today - timedelta(days=1))),
        *(paths.persona, FactsFile(workspace).path, drafts, *drafts.glob("*.md")),
        *(workspace.paths.agenda, *history_files(workspace, today)),
        *(paths.briefs_changed, paths.vault, *paths.vault.glob("[!.]*/")),
        *(paths.vault / folder for folder in node_folders),
    ]


def _transcripts(workspace: Workspace) -> dict[str, dict[str, str]]:
    """For each host, the files and folders in which its next words will most likely show."""
    watched = {}
    for store in stores(workspace):
        try:
            latest = sorted(store.files(), key=os.path.getmtime)[-_LATEST_TRANSCRIPTS:]
        except OSError:  # the observer reports it
            latest = []
        folders = {
            folder
            for path in latest
            for folder in Path(path).parents
            if not path.endswith(DATABASES) and any(map(folder.is_relative_to, store.roots))
        }
        logs = [f"{path}-wal" for path in latest if path.endswith(DATABASES)]
        watched[store.name] = files.versions([*store.roots, *latest, *folders, *logs])
    return watched
