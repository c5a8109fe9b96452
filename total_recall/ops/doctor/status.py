"""`status`: gathers the facts once, and prints the same facts for people and for programs."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from total_recall.ambient.sensors.outages import failing_connectors
from total_recall.core.clock import ago, parse_time, stamp
from total_recall.core.errors import BadSetting
from total_recall.core.text.display import aligned, counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.core.workspace.report import Report
from total_recall.llm.calls import Call, total
from total_recall.llm.ledger import Ledger
from total_recall.llm.routes import ROLES, routes_for
from total_recall.llm.strikes import Strikes
from total_recall.ops.doctor.stages import backlog, stage_state
from total_recall.ops.schedule.table import STAGES
from total_recall.ops.sync.pickup import waiting_repositories
from total_recall.ops.usage import overview
from total_recall.ops.usage.amounts import cap_line, dollars


def status(workspace: Workspace) -> Report:
    calls, budget = Ledger(workspace).calls(workspace.today()), workspace.settings.models.budget
    cooling = overview.cooldowns(workspace)
    reached = [cap for cap in overview.caps(workspace) if cap.is_reached]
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
    table = [("Stage", "Waiting", "Last success", "Last error", "Spent today")]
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


def _row(name: str, stage: Record, now: datetime) -> tuple[str, str, str, str, str]:
    waiting = [counted(n, things[:-1], things) for things, n in stage["backlog"].items() if n]
    error = f"{ago(parse_time(stage['last_error_at']), now)}, "
    return (
        name,
        ", ".join(waiting) or "-",
        ago(parse_time(stage["last_success"]), now),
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
