"""`usage`, as a person reads it."""

from collections.abc import Sequence

from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.ops.usage import overview
from total_recall.ops.usage.amounts import amount, dollars

Row = Sequence[str]

_OURS = {"Calls": "calls", "Failed": "failed", "In": "input_tokens", "Out": "output_tokens"}
_AGENTS = {
    "Requests": "requests",
    "In": "input_tokens",
    "Cache read": "cache_read_tokens",
    "Cache write": "cache_write_tokens",
    "Out": "output_tokens",
}


def render(workspace: Workspace, data: Record) -> str:
    first, last = data["first_day"], data["last_day"]
    period = last if first == last else f"{first} to {last}"
    parts = [
        f"Total Recall's model calls, {period}",
        _ours(data) if data["total"]["calls"] else "  None.",
        _caps(workspace),
        _providers(workspace),
        _scores(data["scores"]) if workspace.settings.models.learned_routing else "",
        f"Your agents, by their transcripts, {period}",
        _agents(data["agents"]) if data["agents"]["by_day"] else "  No usage is recorded.",
    ]
    return "\n\n".join(filter(None, parts))


def _ours(data: Record) -> str:
    def row(name: str, spent: Record) -> Row:
        return name, *(f"{spent[key]:,}" for key in _OURS.values()), dollars(spent["usd"])

    rows: list[Row] = []
    for field in ("day", "role", "model"):
        rows += [(field.title(), *_OURS, "Cost")]
        rows += [*(row(spent[field], spent) for spent in data[f"by_{field}"]), ()]
    return _table([*rows, row("Total", data["total"])])


def _caps(workspace: Workspace) -> str:
    rows = [
        (f"{cap.period}_{cap.unit}", *(amount(cap, n) for n in (cap.limit, cap.used, cap.left)))
        for cap in overview.caps(workspace)
    ]
    return _table([("Cap", "Limit", "Used", "Left"), *rows])


def _providers(workspace: Workspace) -> str:
    rows: list[Row] = []
    cooling = []
    for each in overview.provider_health(workspace):
        rows.append((each.name, f"{each.score:.0%}", each.last_error or "-"))
        cooling += [f"  {one.model} is {one.describe(workspace.zone)}" for one in each.cooling]
    return "\n".join([_table([("Provider", "Health", "Last error"), *rows]), *cooling] * bool(rows))


def _scores(scores: list[Record]) -> str:
    rows = [
        (f"{each['role']}: {each['model']}", f"{each['average']:.2f}", f"{each['observations']:,}")
        for each in scores
    ]
    return _table([("Routing", "Score", "Calls"), *rows]) if rows else ""


def _agents(agents: Record) -> str:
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
