"""`usage`: gathers the figures once, for people and for programs."""

from collections.abc import Callable, Sequence

from total_recall.agents.transcripts.usage import Tokens
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.core.workspace.report import Report
from total_recall.llm.calls import Call, grouped, total
from total_recall.llm.ledger import Ledger
from total_recall.llm.panel_runs import refresh_panel
from total_recall.ops.usage import overview
from total_recall.ops.usage.agents import Use, agents_use
from total_recall.ops.usage.list_price import list_price
from total_recall.ops.usage.tables import render


def usage(workspace: Workspace, days: int) -> Report:
    ledger = Ledger(workspace)
    period = ledger.days(days)
    for day in period:
        ledger.warn_of_damage(day)
    by_day = {day.isoformat(): own for day in period if (own := ledger.calls(day))}
    calls = [call for own in by_day.values() for call in own]
    data = {
        "first_day": period[0].isoformat(),
        "last_day": period[-1].isoformat(),
        "total": _spent(calls),
        "by_day": [{"day": day, **_spent(own)} for day, own in by_day.items()],
        "by_role": _spent_by("role", calls),
        "by_model": _spent_by("model", calls),
        "caps": [cap._asdict() | {"left": cap.left} for cap in ledger.caps()],
        "providers": [
            each._asdict() | {"cooling": [cooldown.to_record() for cooldown in each.cooling]}
            for each in overview.provider_health(workspace)
        ],
        "scores": [score._asdict() for score in overview.routing_scores(workspace)],
        "agents": _agents(agents_use(workspace, period[0])),
    }
    refresh_panel(workspace)
    return Report(render(workspace, data), data)


def _spent(calls: Sequence[Call]) -> Record:
    return {
        "calls": len(calls),
        "failed": sum(call.outcome != "ok" for call in calls),
        "input_tokens": sum(call.input_tokens for call in calls),
        "output_tokens": sum(call.output_tokens for call in calls),
        **total(calls)._asdict(),
    }


def _spent_by(field: str, calls: Sequence[Call]) -> list[Record]:
    groups = grouped(calls, lambda call: getattr(call, field))
    rows = [{field: name, **_spent(own)} for name, own in groups.items()]
    return sorted(rows, key=lambda row: (-row["usd"], -row["tokens"]))


def _agents(uses: Sequence[Use]) -> Record:
    priced = [(use, list_price(use.model, use.tokens)) for use in uses]

    def summed(fields: tuple[str, ...], key: Callable[[Use], tuple[object, ...]]) -> list[Record]:
        groups: dict[tuple[object, ...], list[tuple[Use, float | None]]] = {}
        for each in priced:
            groups.setdefault(key(each[0]), []).append(each)
        return [
            dict(zip(fields, map(str, names), strict=True)) | _used(groups[names])
            for names in sorted(groups)
        ]

    return {
        "total": _used(priced),
        "by_day": summed(("day",), lambda use: (use.day,)),
        "by_model": summed(("host", "model"), lambda use: (use.host, use.model)),
    }


def _used(priced: Sequence[tuple[Use, float | None]]) -> Record:
    tokens = Tokens(*map(sum, zip(*(use.tokens for use, _ in priced), strict=True)))
    known = [usd for _, usd in priced if usd is not None]
    return {
        "requests": len(priced),
        "input_tokens": tokens.input,
        "cache_read_tokens": tokens.cache_read,
        "cache_write_tokens": tokens.cache_write + tokens.cache_write_hour,
        "output_tokens": tokens.output,
        "tokens": sum(tokens),
        "list_price_usd": round(sum(known), 6) if known else None,
        "unpriced_requests": len(priced) - len(known),
    }
