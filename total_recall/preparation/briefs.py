"""All that a session in one project may be told, ready to be cut to size."""

import sqlite3
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from total_recall.ambient.buffer.contents import gather
from total_recall.ambient.buffer.entry import Entry
from total_recall.hooks.files import checksum
from total_recall.observer.unobserved import unobserved_messages
from total_recall.search import index
from total_recall.search.database import Condition, select
from total_recall.surfaces import context
from total_recall.surfaces.budget import Section, fit
from total_recall.text.display import clip_tokens, one_line
from total_recall.text.markers import as_outside
from total_recall.text.words import content_words
from total_recall.workspace.home import Workspace
from total_recall.workspace.projects import GLOBAL
from total_recall.workspace.records import Record

_RECENT_SECONDS = 30 * 60
_RECENT_MESSAGES = 10
_LINE_TOKENS = 120


class _Said(NamedTuple):
    time: float
    project: str
    session: str
    speaker: str
    origin: str
    text: str


class Briefs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._unobserved = unobserved_messages(workspace)
        self._activity, self._recent = index.read(workspace, self._read_index)
        self._recent += [
            _Said(
                one.timestamp.timestamp(), one.project, one.session, one.name, one.origin, one.text
            )
            for one in self._unobserved
            if one.role == "user"
        ]
        self._buffer = self._buffer_lines()

    def projects(self) -> list[str]:
        """Those that have any memory of their own, the latest first."""
        activity = self._activity | {
            message.project: message.timestamp.timestamp() for message in self._unobserved
        }
        return sorted(activity.keys() - {GLOBAL}, key=lambda project: -activity[project])

    def of(self, project: str) -> Record:
        workspace = self._workspace
        sections = fit(
            context.sections(workspace, project), workspace.settings.context.budget_tokens
        )
        return {
            "heading": context.heading(workspace.today()),
            "sections": list(map(_saved, sections)),
            "buffer": self._buffer,
            "recent": self._recent_lines(project),
        }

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
        contents, now = gather(self._workspace), self._workspace.now()
        current = sorted(contents.with_added_lines(now), key=lambda entry: -entry.score)
        return [
            *((0, f"- {entry.labelled()}") for entry in current),
            *(
                (one.due.timestamp(), f"- {Entry.of_reminder(one, now).labelled()}")
                for one in contents.later
            ),
        ]

    def _recent_lines(self, project: str) -> list[tuple[float, str, str]]:
        """The newest first, each with the time until which it is shown, and its session."""
        now = self._workspace.now().timestamp()
        recent = [
            said
            for said in dict.fromkeys(self._recent)
            if said.project in (GLOBAL, project) and abs(now - said.time) < _RECENT_SECONDS
        ]
        recent.sort(key=lambda said: said.time)
        telling = (said for said in reversed(recent) if len(content_words(said.text[:500])) > 1)
        return [
            (said.time + _RECENT_SECONDS, checksum(said.session), self._line(said))
            for said in islice(telling, _RECENT_MESSAGES)
        ]

    def _line(self, said: _Said) -> str:
        speaker = said.speaker or self._workspace.settings.profile.primary_user_name
        text = clip_tokens(one_line(f"{speaker}: {said.text}"), _LINE_TOKENS)
        moment = datetime.fromtimestamp(said.time, self._workspace.zone)
        return (
            f"- {moment:%Y-%m-%d %H:%M} {as_outside(text) if said.origin == 'external' else text}"
        )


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
