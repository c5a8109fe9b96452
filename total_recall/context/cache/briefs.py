"""All that a session in one project may be told, ready to be cut to size."""

import sqlite3
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from total_recall.context.hooks.prepared import NOT_THE_USER
from total_recall.context.instructions.loaded import loaded_files, loaded_lines
from total_recall.context.instructions.selection import holds_in
from total_recall.context.session import context
from total_recall.context.session.budget import Section, fit
from total_recall.context.session.lines import said
from total_recall.context.session.material import Material
from total_recall.core import limits
from total_recall.core.origin import Origin
from total_recall.core.text.words import content_words
from total_recall.core.workspace.files import checksum, versions
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import Record
from total_recall.store.buffer.entry import Entry
from total_recall.store.lessons.lesson import FADED, lessons_among
from total_recall.store.search import index
from total_recall.store.search.database import Condition, select

_RECENT_SECONDS = 30 * 60
_RECENT_MESSAGES = 10
_LESSON_TOKENS = 200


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
            if one.role == "user"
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
        read = loaded_files(workspace.variables, host, place) if place else ()
        sources = versions(top / file.name for top, file in read)
        sections = context.sections(self._material, project, host=host, folder=place)
        return {
            "sources": sources,
            "loaded": sorted(loaded_lines(workspace.variables, host, place)) if place else None,
            "has_rules": self._has_rules,
            "heading": context.heading(workspace.today()),
            "sections": list(map(_saved, fit(sections, workspace.settings.context.budget_tokens))),
            "buffer": self._buffer,
            "recent": self._recent_lines(project),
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
            {"command": one.command, "family": one.family, "error": one.error}
            | {"line": f"- {said(one.node.text, one.node.origin, _LESSON_TOKENS)}"}
            for one in lessons[: limits.PREPARED_LESSONS]
        ]

    def _read_index(self, db: sqlite3.Connection) -> tuple[dict[str, float], list[_Said]]:
        activity = db.execute("SELECT project, max(coalesce(time, 0)) FROM documents GROUP BY 1")
        since = self._workspace.now().timestamp() - _RECENT_SECONDS
        recent = select(db, Condition("time > ? AND kind = 'message' AND type = 'user'", [since]))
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

    def _recent_lines(self, project: str) -> list[tuple[float, str, str]]:
        """The newest first, each with the time until which it is shown, and its session."""
        now = self._workspace.now().timestamp()
        recent = [
            one
            for one in dict.fromkeys(self._recent)
            if one.project in (GLOBAL, project) and abs(now - one.time) < _RECENT_SECONDS
        ]
        recent.sort(key=lambda one: one.time)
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
