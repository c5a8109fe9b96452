"""`usage`: what our calls cost, and what the user's agents used by their transcripts.

Each transcript is read on from where the last reading stopped. What was found is kept under
derived/: ids, times, models and counts, and no text.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.agents.hosts import USAGES, stores
from total_recall.agents.transcript import Transcript
from total_recall.agents.usage import Request, Tokens
from total_recall.core.clock import parse_time
from total_recall.core.errors import explain
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Report, Workspace, progress
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects, excluded_patterns
from total_recall.core.workspace.records import Record
from total_recall.llm.ledger import Call, Ledger, grouped, total
from total_recall.llm.panel_runs import refresh_panel
from total_recall.llm.provider import listing
from total_recall.ops.spending import amount, caps, dollars, provider_health, routing_scores
from total_recall.store.transcripts import DATABASES, Cursors

Row = Sequence[str]

_OURS = {"Calls": "calls", "Failed": "failed", "In": "input_tokens", "Out": "output_tokens"}
_AGENTS = {
    "Requests": "requests",
    "In": "input_tokens",
    "Cache read": "cache_read_tokens",
    "Cache write": "cache_write_tokens",
    "Out": "output_tokens",
}

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"

# For each kind of token, its price's name in litellm's table, then what stands in for it.
_INPUT, _WRITE = "input_cost_per_token", "cache_creation_input_token_cost"
_PRICES = (
    (_INPUT,),
    ("cache_read_input_token_cost", _INPUT),
    (_WRITE, _INPUT),
    (f"{_WRITE}_above_1hr", _WRITE, _INPUT),
    ("output_cost_per_token",),
)


def render(workspace: Workspace, data: Record) -> str:
    first, last = data["first_day"], data["last_day"]
    period = last if first == last else f"{first} to {last}"
    parts = [
        f"Total Recall's model calls, {period}",
        _calls_table(data) if data["total"]["calls"] else "  None.",
        _caps_table(workspace),
        _providers_table(workspace),
        _scores_table(data["scores"]) if workspace.settings.models.learned_routing else "",
        f"Your agents, by their transcripts, {period}",
        _agents_table(data["agents"]) if data["agents"]["by_day"] else "  No usage is recorded.",
    ]
    return "\n\n".join(filter(None, parts))


def _calls_table(data: Record) -> str:
    def row(name: str, spent: Record) -> Row:
        return name, *(f"{spent[key]:,}" for key in _OURS.values()), dollars(spent["usd"])

    rows: list[Row] = []
    for field in ("day", "role", "model"):
        rows += [(field.title(), *_OURS, "Cost")]
        rows += [*(row(spent[field], spent) for spent in data[f"by_{field}"]), ()]
    return _table([*rows, row("Total", data["total"])])


def _caps_table(workspace: Workspace) -> str:
    rows = [
        (f"{cap.period}_{cap.unit}", *(amount(cap, n) for n in (cap.limit, cap.used, cap.left)))
        for cap in caps(workspace)
    ]
    return _table([("Cap", "Limit", "Used", "Left"), *rows])


def _providers_table(workspace: Workspace) -> str:
    rows: list[Row] = []
    cooling = []
    for each in provider_health(workspace):
        rows.append((each.name, f"{each.score:.0%}", each.last_error or "-"))
        cooling += [f"  {one.model} is {one.describe(workspace.zone)}" for one in each.cooling]
    return "\n".join([_table([("Provider", "Health", "Last error"), *rows]), *cooling] * bool(rows))


def _scores_table(scores: list[Record]) -> str:
    rows = [
        (f"{each['role']}: {each['model']}", f"{each['average']:.2f}", f"{each['observations']:,}")
        for each in scores
    ]
    return _table([("Routing", "Score", "Calls"), *rows]) if rows else ""


def _agents_table(agents: Record) -> str:
    def row(name: str, used: Record) -> Row:
        usd, more = used["list_price_usd"], "+" if used["unpriced_requests"] else ""
        price = "unknown" if usd is None else dollars(usd) + more
        return name, *(f"{used[key]:,}" for key in _AGENTS.values()), price

    rows = [
        ("Day", *_AGENTS, "List price"),
        *(row(used["day"], used) for used in agents["by_day"]),
        (),
        ("Agent and model", *_AGENTS, "List price"),
        *(row(f"{used['host']}: {used['model']}", used) for used in agents["by_model"]),
        (),
        row("Total", agents["total"]),
    ]
    note = "List prices are estimates, not your bill: a subscription pays otherwise."
    if agents["total"]["unpriced_requests"] and agents["total"]["list_price_usd"] is not None:
        note += "\n  A + marks a sum that leaves out models whose price is not known."
    return f"{_table(rows)}\n\n  {note}"


def _table(rows: Sequence[Row]) -> str:
    """A name on the left, and figures aligned on the right. An empty row is an empty line."""
    left, *widths = (max(map(len, column)) for column in zip(*filter(None, rows), strict=True))
    return "\n".join(
        "  ".join(["", row[0].ljust(left), *map(str.rjust, row[1:], widths)]) if row else ""
        for row in rows
    )


class Use(NamedTuple):
    """One request of an agent to its model."""

    day: date
    host: str
    model: str
    tokens: Tokens


def agents_use(workspace: Workspace, first_day: date) -> list[Use]:
    since = datetime.combine(first_day, time(), workspace.zone).timestamp()
    readings, uses, today = _Readings(workspace), [], workspace.today()
    for store in stores(workspace):
        if store.name not in USAGES:
            continue
        found: Record = {}
        for state in readings.of(store.name, store.roots, since):
            for key, row in state.get("requests", {}).items():
                _merge(found, key, row)
        for seconds, model, *counts in found.values():
            day = datetime.fromtimestamp(seconds, workspace.zone).date()
            if first_day <= day <= today:
                uses.append(Use(day, store.name, model, Tokens(*counts)))
    readings.save()
    return uses


def _merge(found: Record, key: str, row: list[Any]) -> None:
    """A row is a time, a model and tokens. Of repeats, the first time and the fullest count."""
    if known := found.get(key):
        fullest = max(known, row, key=lambda each: sum(each[2:]))
        row = [min(known[0], row[0]), *fullest[1:]]
    found[key] = row


class _Readings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._projects = Projects(workspace)
        patterns = excluded_patterns(workspace)
        self._is_selective = bool(patterns)
        # What was read under other privacy settings does not hold under these.
        self._file = workspace.paths.derived / "usage" / f"{digest(*sorted(patterns))}.json"
        self._cursors = Cursors(workspace, self._file)

    def of(self, host: str, roots: list[Path], since: float) -> Iterator[Record]:
        """The state of each transcript that changed since then, and of those that it copies."""
        try:
            paths = [path for root in roots for path in USAGES[host].find(str(root))]
        except OSError as error:
            self._workspace.warn(f"{explain(error)}; its usage is left out")
            return
        waiting = [path for path in paths if _may_have_changed(path, since)]
        older: dict[str, list[str]] = {}
        for path in set(paths) - set(waiting):
            if thread := re.search(_UUID, os.path.basename(path)):
                older.setdefault(thread[0], []).append(path)
        with progress(f"Reading {host}", len(waiting)) as advance:
            while waiting:
                state = self._read(host, waiting.pop())
                # A fork repeats its parent under new times, and only the parent has the true ones.
                parents = [
                    path for id in state.get("copies_from", ()) for path in older.pop(id, ())
                ]
                waiting += parents
                advance(1 - len(parents))
                yield state

    def save(self) -> None:
        if self._workspace.dry_run:
            return
        plan = Plan()
        self._cursors.drop(self._cursors.gone(()))
        self._cursors.save(plan)
        for other in set(self._file.parent.glob("*.json")) - {self._file}:
            plan.delete(other)
        self._workspace.commit(plan)

    def _read(self, host: str, path: str) -> Record:
        state = self._cursors.state(path)
        if version := self._cursors.unread([path]).get(path):
            try:
                with Transcript(self._workspace, path, state) as transcript:
                    for cwd, request in USAGES[host].requests(transcript):
                        self._keep(state, cwd, request)
                    transcript.redact_state()
            except (OSError, ValueError, sqlite3.Error) as error:
                reason = str(error.strerror if isinstance(error, OSError) else error)
                self._workspace.warn(f"{path}: {reason}; its usage may be left out")
            else:
                self._cursors.advance(path, version, state)
        return state

    def _keep(self, state: Record, cwd: str, request: Request) -> None:
        moment = parse_time(request.time)
        if moment and not (self._is_selective and self._projects.of(cwd) is None):
            row = [int(moment.timestamp()), _shown(request.model), *request.tokens]
            _merge(state.setdefault("requests", {}), digest(request.key, length=16), row)


@cache
def _shown(model: str) -> str:
    return shorten(one_line(redact(model)), 80) or "unknown"


def _may_have_changed(path: str, since: float) -> bool:
    try:
        return path.endswith(DATABASES) or os.stat(path).st_mtime >= since
    except OSError:
        return True  # reading it will say what is wrong


def list_price(model: str, tokens: Tokens) -> float | None:
    """None if the price is not known."""
    for above, rates in _tiers(model):
        if sum(tokens) - tokens.output > above:
            return sum(count * rate for count, rate in zip(tokens, rates, strict=True))
    return None


@cache
def _tiers(model: str) -> list[tuple[int, list[float]]]:
    """The rates for prompts above each length, the longest first. Some models charge more then."""
    prices = listing(model)
    if not all(name in prices for name in (_INPUT, "output_cost_per_token")):
        return []

    def rates(ending: str) -> list[float]:
        spellings = ([name + end for name in names for end in (ending, "")] for names in _PRICES)
        return [next(prices[name] for name in names if name in prices) for names in spellings]

    long = (re.fullmatch(rf"{_INPUT}(_above_(\d+)k_tokens)", name) for name in prices)
    tiers = [(int(match[2]) * 1000, rates(match[1])) for match in long if match]
    return [*sorted(tiers, reverse=True), (-1, rates(""))]


def report_usage(workspace: Workspace, days: int) -> Report:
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
            for each in provider_health(workspace)
        ],
        "scores": [score._asdict() for score in routing_scores(workspace)],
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
