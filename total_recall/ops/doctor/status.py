"""How each stage is doing. `status` gathers the facts once, for people and for programs."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from total_recall.ambient.alerts import waiting_alerts
from total_recall.ambient.sensors.sources import failing_connectors
from total_recall.core.clock import ago, parse_time, stamp
from total_recall.core.errors import BadSetting, Failure, explain
from total_recall.core.text.display import aligned, counted, one_line, shorten
from total_recall.core.text.encoding import read_leniently
from total_recall.core.text.redact import redact
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Report, Workspace, last_run
from total_recall.core.workspace.records import Record
from total_recall.llm.ledger import Call, Ledger, total
from total_recall.llm.routes import ROLES, routes_for
from total_recall.llm.tasks import Strikes
from total_recall.memory.observer.observe import unread_files
from total_recall.ops.schedule.command import trace_path
from total_recall.ops.schedule.table import JOBS, STAGES, TICK
from total_recall.ops.schedule.timetable import last_checked
from total_recall.ops.spending import cap_line, caps, cooldowns, dollars
from total_recall.ops.sync.stage import waiting_repositories
from total_recall.store.events.bus import Bus
from total_recall.store.messages import Archive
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
        return state._replace(
            last_error=f"when scheduled: {reason}", last_error_at=when, failing=True
        )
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
    """A run that died before it could keep a record. That of `tick` counts for the first stage."""
    jobs = [job for job in JOBS if job.stage == stage] + [TICK] * (stage == JOBS[0].stage)
    for path in (trace_path(workspace.paths.logs, job) for job in jobs):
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


def status(workspace: Workspace) -> Report:
    calls, budget = Ledger(workspace).calls(workspace.today()), workspace.settings.models.budget
    cooling = cooldowns(workspace)
    reached = [cap for cap in caps(workspace) if cap.is_reached]
    waiting = waiting_repositories(workspace)
    data: Record = {
        "workspace": str(workspace.root),
        "stages": {stage: _stage(workspace, stage, calls) for stage in STAGES},
        "failing_connectors": [
            failing._asdict() | {"since": stamp(failing.since)}
            for failing in failing_connectors(workspace)
        ],
        "models": {role: _served_by(workspace, role) for role in ROLES},
        "spend_today": total(calls)._asdict(),
        "daily_cap": {"tokens": budget.daily_tokens, "usd": budget.daily_usd},
        "caps_reached": [cap.setting for cap in reached],
        "cooling": [each.to_record() for each in cooling],
        "waiting_team_files": list(waiting),
    }
    holds: dict[str, list[tuple[str, ...]]] = {
        "Providers that are left alone": [
            (each.provider, each.model, each.describe(workspace.zone)) for each in cooling
        ],
        "Caps reached": [(cap_line(cap),) for cap in reached],
        "Team files that are not read until you run": [(command,) for command in waiting.values()],
    }
    return Report(_render(data, holds, workspace.now()), data)


def _stage(workspace: Workspace, stage: str, calls: Sequence[Call]) -> Record:
    state = stage_state(workspace, stage)
    return {
        "backlog": backlog(workspace, stage),
        "set_aside": len(Strikes(workspace, stage).set_aside()),
        "last_success": state.last_success and stamp(state.last_success),
        "last_checked": (checked := last_checked(workspace, stage)) and stamp(checked),
        "last_error": state.last_error or None,
        "last_error_at": state.last_error_at and stamp(state.last_error_at),
        "failing": state.failing,
        "warnings": state.warnings,
        "spend_today": total(call for call in calls if call.stage == stage)._asdict(),
    }


def _served_by(workspace: Workspace, role: str) -> list[str]:
    try:
        return [route.name for route in routes_for(workspace, role)] or ["built-in engine"]
    except BadSetting as error:
        workspace.warn(str(error))
        return []


def _render(data: Record, holds: dict[str, list[tuple[str, ...]]], now: datetime) -> str:
    stages = data["stages"].items()
    table: list[tuple[str, ...]] = [
        ("Stage", "Waiting", "Last success", "Last error", "Spent today")
    ]
    table += [_row(name, stage, now) for name, stage in stages]
    sections: dict[str, list[tuple[str, ...]]] = {
        "Errors": [(name, _error(stage)) for name, stage in stages if stage["last_error"]],
        "Warnings": [(name, text) for name, stage in stages for text in stage["warnings"]],
        "Set aside after unusable replies": [
            (name, f"{counted(stage['set_aside'], 'item')}; retry: total-recall {name} --retry")
            for name, stage in stages
            if stage["set_aside"]
        ],
        "Failing connectors": [
            (each["name"], f"began {ago(parse_time(each['since']), now)}", each["error"])
            for each in data["failing_connectors"]
        ],
        "Models": _models(data["models"]),
        **holds,
    }
    lines = [f"Workspace: {data['workspace']}", "", *aligned(table)]
    for title, rows in sections.items():
        lines += ["", title, *aligned(rows, "  ")] if rows else []
    spent, cap = _spend(data["spend_today"]), _spend(data["daily_cap"])
    return "\n".join([*lines, "", f"Spent today: {spent} (the caps are {cap})"])


def _row(name: str, stage: Record, now: datetime) -> tuple[str, ...]:
    waiting = [counted(n, things[:-1], things) for things, n in stage["backlog"].items() if n]
    is_idle = not stage["failing"] and "" < (stage["last_success"] or "") < (
        stage["last_checked"] or ""
    )
    error = f"{ago(parse_time(stage['last_error_at']), now)}, "
    return (
        name,
        ", ".join(waiting) or "-",
        ago(parse_time(stage["last_success"]), now) + ", idle since" * is_idle,
        error + ("FAILING" if stage["failing"] else "over") if stage["last_error"] else "-",
        _spend(stage["spend_today"]) if stage["spend_today"]["tokens"] else "-",
    )


def _error(stage: Record) -> str:
    return f"{'' if stage['failing'] else '(over) '}{stage['last_error']}"


def _models(models: dict[str, list[str]]) -> list[tuple[str, ...]]:
    served = {role: ", then ".join(names) or "none that works" for role, names in models.items()}
    usual = Counter(served.values()).most_common(1)[0][0]
    others = [(role, names) for role, names in served.items() if names != usual]
    return [*others, ("every other role" if others else "every role", usual)]


def _spend(spend: Record) -> str:
    return f"{counted(spend['tokens'], 'token')}, {dollars(spend['usd'])}"
