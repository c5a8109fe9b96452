"""What `errors` shows: the errors that come back, and the fixes that are known."""

from collections import defaultdict
from datetime import UTC, datetime

from total_recall.core.clock import stamp
from total_recall.core.text.display import counted, one_line
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.core.workspace.report import Report
from total_recall.memory.lessons.failures import read_failures
from total_recall.store.lessons.lesson import FADED, lessons_among
from total_recall.store.lessons.runs import Run
from total_recall.store.lessons.signatures import error_key
from total_recall.store.vault.store import Vault

_SHOWN = 10


def report_errors(workspace: Workspace) -> Report:
    errors, lessons = _errors(workspace), _lessons(workspace)
    parts = {
        "In several projects": [_error_line(one) for one in errors if len(one["projects"]) > 1],
        "In one project": [_error_line(one) for one in errors if len(one["projects"]) == 1],
        "Lessons": list(map(_lesson_line, lessons)),
    }
    text = "\n\n".join(_part(title, lines) for title, lines in parts.items() if lines)
    return Report(text or "No failed command is on record.", {"errors": errors, "lessons": lessons})


def _errors(workspace: Workspace) -> list[Record]:
    """The most frequent first."""
    by_error: dict[str, list[Run]] = defaultdict(list)
    for failed in read_failures(workspace):
        by_error[error_key(failed.run.error)].append(failed.run)
    groups = sorted(by_error.values(), key=lambda runs: (-len(runs), -runs[-1].time))
    return [
        {
            "error": runs[-1].error,
            "command": runs[-1].command,
            "count": len(runs),
            "projects": sorted({run.project for run in runs}),
            "last_seen": stamp(datetime.fromtimestamp(runs[-1].time, UTC)),
        }
        for runs in groups
    ]


def _lessons(workspace: Workspace) -> list[Record]:
    """The surest first."""
    now = workspace.now()
    lessons = sorted(lessons_among(Vault(workspace).nodes()), key=lambda one: -one.confidence(now))
    return [
        {
            "id": lesson.node.id,
            "text": lesson.node.text,
            "project": lesson.node.project,
            "confidence": round(lesson.confidence(now), 2),
        }
        for lesson in lessons
    ]


def _error_line(error: Record) -> str:
    places = ", ".join(project or "global" for project in error["projects"])
    return (
        f"{error['error']}\n    {counted(error['count'], 'time')}, last on "
        f"{error['last_seen'][:10]} from `{one_line(error['command'])[:80]}`, in {places}"
    )


def _lesson_line(lesson: Record) -> str:
    faded = ", faded" if lesson["confidence"] < FADED else ""
    return (
        f"{one_line(lesson['text'])}\n    {lesson['id']}, confidence {lesson['confidence']:.2f}"
        f"{faded}, in {lesson['project'] or 'every project'}"
    )


def _part(title: str, lines: list[str]) -> str:
    more = [f"and {len(lines) - _SHOWN:,} more; --json lists all"] if lines[_SHOWN:] else []
    return "\n  ".join([title, *lines[:_SHOWN], *more])
