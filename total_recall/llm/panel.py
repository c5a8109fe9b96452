"""The six JSON files that a dual-brain panel reads. All are views of the ledger."""

import json
from collections.abc import Collection, Sequence

from total_recall.core.clock import stamp
from total_recall.core.text.display import counted
from total_recall.core.workspace import disk
from total_recall.core.workspace.home import Workspace, began
from total_recall.core.workspace.records import Record
from total_recall.llm.ledger import Call, Ledger, grouped, total
from total_recall.llm.routing import ProviderHealth, provider_health, scores

_DECISIONS = 50
_OUTCOMES = 200
_ROOMS = 200
_PERFORMERS = 5


def write_views(workspace: Workspace, running: Collection[str]) -> None:
    ledger, now = Ledger(workspace), workspace.now()
    calls = ledger.recent()
    ended = [call for call in calls if call.is_conclusive]
    providers = {health.name: _provider(health) for health in provider_health(calls, now)}
    stamped = {"timestamp": stamp(now)}
    views = {
        "providers": stamped | {"providers": providers},
        "routing": stamped | _routing(calls),
        "rooms": stamped | {"rooms": _rooms(workspace, [*calls, *ledger.unsettled()], running)},
        "decisions": [_decision(call) for call in calls[-_DECISIONS:]],
        "outcomes": [_outcome(call) for call in ended[-_OUTCOMES:]],
        "costs": stamped | _costs(ledger.calls(workspace.today())),
    }
    for name, view in views.items():
        path = workspace.paths.derived / "panel" / f"{name}.json"
        disk.replace(path, f"{json.dumps(view)}\n".encode())


def _provider(health: ProviderHealth) -> Record:
    view: Record = {"score": health.score, "degraded": health.degraded}
    if health.cooling:
        view["cooldownUntil"] = int(max(each.until for each in health.cooling).timestamp() * 1000)
    if health.last_error:
        view["lastError"] = health.last_error
    return view | {"dispatchCount": health.calls}


def _routing(calls: Sequence[Call]) -> Record:
    cells: dict[str, Record] = {}
    performers = []
    for each in sorted(scores(calls), key=lambda each: -each.average):
        figures = {"ema": each.average, "observations": each.observations}
        cells.setdefault(each.role, {})[each.model] = figures
        performers.append({"cell": each.role, "model": each.model, **figures})
    return {
        "totalObservations": sum(call.score is not None for call in calls),
        "cells": cells,
        "topPerformers": performers[:_PERFORMERS],
        "worstPerformers": performers[::-1][:_PERFORMERS],
    }


def _rooms(workspace: Workspace, calls: Sequence[Call], running: Collection[str]) -> list[Record]:
    runs = grouped(calls, lambda call: call.run)
    starts = {id: start for id in (*runs, *running) if (start := began(id))}
    return [
        {
            "id": id,
            "project": workspace.root.name,
            "status": "active" if id in running else "closed",
            "createdAt": stamp(starts[id]),
            "workerCount": len({call.model for call in runs.get(id, ()) if call.outcome}) or 1,
        }
        for id in sorted(starts, key=lambda id: (id in running, starts[id]))[-_ROOMS:]
    ]


def _decision(call: Call) -> Record:
    size = f", {counted(call.input_tokens, 'token')}" if call.input_tokens else ""
    return {
        "timestamp": stamp(call.time),
        "promptSummary": f"stage {call.stage}, role {call.role}{size}"[:100],
        "provider": call.provider,
        "model": call.model,
        "tier": call.role,
        "reason": call.reason,
        "explored": call.explored,
    }


def _outcome(call: Call) -> Record:
    success = call.outcome == "ok"
    return {
        "timestamp": stamp(call.time),
        "roomId": call.run,
        "success": success,
        "score": float(success) if call.score is None else call.score,
        "durationMs": round(call.seconds * 1000),
        "provider": call.provider,
        "model": call.model,
    }


def _costs(today: Sequence[Call]) -> Record:
    spent = total(today)
    providers = {name: total(own) for name, own in grouped(today, lambda c: c.provider).items()}
    return {
        "session": {
            "totalTokens": spent.tokens,
            "inputTokens": sum(call.input_tokens for call in today),
            "outputTokens": sum(call.output_tokens for call in today),
            "estimatedCostUsd": spent.usd,
        },
        "byProvider": {
            name: {"tokens": own.tokens, "estimatedCostUsd": own.usd}
            for name, own in providers.items()
        },
    }
