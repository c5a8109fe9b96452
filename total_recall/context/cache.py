"""Writes what hooks read, so that they need neither the settings nor the parsers."""

import os
import shutil
import sqlite3
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from total_recall.agents.hooks import PROTOCOLS
from total_recall.agents.hosts import AGENTS, stores
from total_recall.context.budget import Section, fit
from total_recall.context.hooks.prepared import (
    FORMAT,
    NOT_THE_USER,
    ContextKey,
    brief_file,
    head_file,
)
from total_recall.context.instructions.selection import holds_in
from total_recall.context.notes import said
from total_recall.context.session import Material, context_heading, context_sections
from total_recall.core import limits
from total_recall.core.origin import Origin
from total_recall.core.text.display import one_line
from total_recall.core.text.words import content_words
from total_recall.core.workspace import files
from total_recall.core.workspace.disk import locked
from total_recall.core.workspace.files import checksum, fingerprint, list_files, versions
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.privacy import excluded_patterns
from total_recall.core.workspace.projects import GLOBAL, git_head
from total_recall.core.workspace.records import Record
from total_recall.store.events.buffer import Entry
from total_recall.store.events.insights import history_files
from total_recall.store.lessons.failures import failures_file
from total_recall.store.lessons.lesson import FADED, lessons_among
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, select
from total_recall.store.transcripts import DATABASES
from total_recall.store.vault.learned import FactsFile

_RECENT_SECONDS = 30 * 60
_RECENT_MESSAGES = 10
_LESSON_TOKENS = 200

# Any other is prepared when a session starts there.
_LATEST_PROJECTS = 4
_LATEST_KEYS = 6
_LATEST_TRANSCRIPTS = 5


class _Said(NamedTuple):
    time: float
    project: str
    session: str
    speaker: str
    origin: Origin
    text: str


class Briefs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._material = Material(workspace)
        self._unobserved = self._material.unobserved
        self._activity, self._recent = index.read(workspace, self._read_index, quiet=True)
        self._recent += [
            _Said(
                one.timestamp.timestamp(), one.project, one.session, one.name, one.origin, one.text
            )
            for one in self._unobserved
            if one.role == "user" and not one.rewound
        ]
        self._buffer = self._buffer_lines()
        self._has_rules = any(node.is_invariant for node in self._material.nodes)
        self._lessons = lessons_among(self._material.nodes)

    def projects(self) -> list[str]:
        """Those that have any memory of their own, the latest first."""
        activity = self._activity | {
            message.project: message.timestamp.timestamp() for message in self._unobserved
        }
        return sorted(activity.keys() - {GLOBAL}, key=lambda project: -activity[project])

    def agents(self) -> list[str]:
        """Those for which some node is kept."""
        return sorted({node.agent for node in self._material.nodes if node.agent})

    def of(self, project: str, host: str = "", folder: str = "") -> Record:
        """Given a host, it lacks the rules that the host loads in the folder by itself."""
        workspace, place = self._workspace, Path(folder) if folder else None
        read = AGENTS[host].loaded_files(workspace.variables, place) if place else ()
        branch = [Path(head)] if folder and (head := git_head(folder)) else []
        settings = AGENTS[host].settings_files(workspace.variables, place) if place else ()
        sources = versions([*(top / file.name for top, file in read), *branch, *settings])
        sections = context_sections(self._material, project, host=host, folder=place)
        fitted = list(map(_saved, fit(sections, workspace.settings.context.budget_tokens)))
        told = "\n".join(line for section in fitted for line in section["lines"])
        return {
            "sources": sources,
            "loaded": sorted(AGENTS[host].loaded_lines(workspace.variables, place))
            if place
            else None,
            "has_rules": self._has_rules,
            "heading": context_heading(workspace.today()),
            "sections": fitted,
            "buffer": self._buffer,
            "recent": self._recent_lines(project, told),
            "lessons": self._lessons_in(project, host),
        }

    def _lessons_in(self, project: str, host: str) -> list[Record]:
        """The surest first."""
        now = self._workspace.now()
        lessons = [
            lesson
            for lesson in (self._lessons if self._workspace.settings.hooks.lessons else ())
            if holds_in(lesson.node, project, host) and lesson.confidence(now) >= FADED
        ]
        lessons.sort(key=lambda one: (one.confidence(now), one.node.updated), reverse=True)
        return [
            {
                "command": one.command,
                "family": one.family,
                "error": one.error,
                "program": one.program,
            }
            | {"line": f"- {said(one.node.text, one.node.origin, _LESSON_TOKENS)}"}
            for one in lessons[: limits.PREPARED_LESSONS]
        ]

    def _read_index(self, db: sqlite3.Connection) -> tuple[dict[str, float], list[_Said]]:
        activity = db.execute("SELECT project, max(coalesce(time, 0)) FROM documents GROUP BY 1")
        since = self._workspace.now().timestamp() - _RECENT_SECONDS
        said = "time > ? AND kind = 'message' AND type = 'user' AND status = 'active'"
        recent = select(db, Condition(said, [since]))
        return dict(activity), [
            _Said(one.time or 0, one.project, one.session, one.speaker, one.origin, one.text)
            for one in recent.values()
        ]

    def _buffer_lines(self) -> list[tuple[float, str]]:
        """Each with the time from which it is shown."""
        contents, now = self._material.buffer, self._workspace.now()
        return [
            *((0, f"- {line}") for line in contents.labelled(now)),
            *(
                (one.due.timestamp(), f"- {Entry.of_reminder(one, now).labelled()}")
                for one in contents.later
            ),
        ]

    def _recent_lines(self, project: str, told: str) -> list[tuple[float, str, str]]:
        """The newest first, each with the time until which it is shown, and its session."""
        now = self._workspace.now().timestamp()
        recent = [
            one
            for one in dict.fromkeys(self._recent)
            if one.project in (GLOBAL, project) and abs(now - one.time) < _RECENT_SECONDS
        ]
        recent = sorted(
            (one for one in recent if one_line(one.text) not in told), key=lambda one: one.time
        )
        telling = (one for one in reversed(recent) if len(content_words(one.text[:500])) > 1)
        return [
            (one.time + _RECENT_SECONDS, checksum(one.session), self._line(one))
            for one in islice(telling, _RECENT_MESSAGES)
        ]

    def _line(self, message: _Said) -> str:
        speaker = {
            "user": message.speaker or self._workspace.settings.profile.primary_user_name,
            "agent": NOT_THE_USER,  # whatever name it gave
            "external": message.speaker or "somebody",
        }[message.origin]
        moment = datetime.fromtimestamp(message.time, self._workspace.zone)
        return f"- {moment:%Y-%m-%d %H:%M} {said(f'{speaker}: {message.text}', message.origin)}"


def _saved(section: Section) -> Record:
    """The chosen lines, the most important first, and their places in reading order."""
    chosen = sorted(section.chosen)
    place = {position: number for number, position in enumerate(sorted(chosen, key=section.order))}
    return {
        "title": section.title,
        "share": section.share,
        "lines": [section.lines[position] for position in chosen],
        "places": [place[position] for position in chosen],
    }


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
        "told": str(paths.told),
        "index": str(workspace.paths.database("index")),
        "user_name": settings.profile.primary_user_name,
        "budget": settings.context.budget_tokens,
        "memories_per_prompt": settings.hooks.memories_per_prompt,
        "recall_off": _switched_off(settings.hooks.recall),
        "lessons_off": _switched_off(settings.hosts) if settings.hooks.lessons else list(PROTOCOLS),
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
    return [host for host in PROTOCOLS if not getattr(section, host.replace("-", "_"))]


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
        *(paths.agenda, paths.alert_marks, *history_files(workspace, today)),
        failures_file(workspace),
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
