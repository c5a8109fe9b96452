"""How one stage is doing."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from total_recall.ambient.alerts.stage import waiting_alerts
from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_leniently
from total_recall.core.text.redact import redact
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.runs import last_run
from total_recall.llm.strikes import Strikes
from total_recall.memory.observer.capture import unread_files
from total_recall.ops.schedule.lines import trace_path
from total_recall.ops.schedule.table import JOBS, STAGES
from total_recall.store.events.bus import Bus
from total_recall.store.messages.archive import Archive
from total_recall.store.proposals import pending_files
from total_recall.store.topics import list_topics

# A stage prints its error just after it has recorded it.
_SAME_RUN = timedelta(seconds=5)
_MISSED_TURNS = 3


class StageState(NamedTuple):
    stage: str
    last_success: datetime | None
    last_error: str
    last_error_at: datetime | None
    # Whether its latest run ended in that error.
    failing: bool
    # Of its latest run. They say why work is held.
    warnings: list[str]


def stage_state(workspace: Workspace, stage: str) -> StageState:
    record = last_run(workspace, stage)
    state = StageState(
        stage,
        parse_time(record.get("last_success")),
        one_line(str(record.get("last_error") or "")),
        parse_time(record.get("last_error_at")),
        record.get("ok") is False,
        [
            text
            for text in strings(record.get("warnings"))
            if text not in workspace.settings_warnings
        ],
    )
    if failed_start := _failed_start(workspace, stage, parse_time(record.get("last_run"))):
        when, reason = failed_start
        return state._replace(last_error=f"under cron: {reason}", last_error_at=when, failing=True)
    return state


def is_overdue(stage: str, since: datetime, now: datetime) -> bool:
    return now - since > _MISSED_TURNS * STAGES[stage].period


def backlog(workspace: Workspace, stage: str) -> dict[str, int]:
    """How many of each thing wait for a stage, leaving out what it has set aside."""
    if stage not in _BACKLOGS:
        return {}
    try:
        return _BACKLOGS[stage](workspace)
    except (Failure, OSError) as error:
        workspace.warn(f"cannot count what waits for {stage}: {explain(error)}")
        return {}


def _failed_start(
    workspace: Workspace, stage: str, recorded: datetime | None
) -> tuple[datetime, str] | None:
    """A run by cron that died before it could keep a record, as one without its Python does."""
    for path in (trace_path(workspace.paths.logs, job) for job in JOBS if job.stage == stage):
        lines = [
            line for line in read_leniently(path).splitlines() if not line.startswith("warning:")
        ]
        if any(lines):
            when = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
            is_newer = recorded is None or when > recorded + _SAME_RUN
            if is_newer and not workspace.is_locked(stage):
                return when, shorten(one_line(redact(lines[-1])).removeprefix("error: "), 500)
    return None


def _for_observer(workspace: Workspace) -> dict[str, int]:
    archive, aside = Archive(workspace), Strikes(workspace, "observer").set_aside()
    waiting = sum(len(set(archive.queued(day)) - aside) for day in archive.queued_days())
    return {"transcripts": unread_files(workspace), "messages": waiting}


def _for_rumination(workspace: Workspace) -> dict[str, int]:
    aside = Strikes(workspace, "rumination").set_aside()
    unread = Bus(workspace).unread().events
    return {"events": len(unread.keys() - aside)}


def _for_research(workspace: Workspace) -> dict[str, int]:
    pending = {item.id for item in list_topics(workspace) if item.status == "pending"}
    return {"topics": len(pending - Strikes(workspace, "research").set_aside())}


_BACKLOGS: dict[str, Callable[[Workspace], dict[str, int]]] = {
    "observer": _for_observer,
    "dream": lambda workspace: {"proposals": len(pending_files(workspace.paths))},
    "research": _for_research,
    "rumination": _for_rumination,
    "emergency-surface": lambda workspace: {"alerts": waiting_alerts(workspace)},
}
