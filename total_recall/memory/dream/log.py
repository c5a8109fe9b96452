"""The dream log and the metrics of a day. A later run on the same day adds to them."""

import json
from dataclasses import dataclass, field
from functools import partial

from total_recall.core.text.display import counted, shorten
from total_recall.core.text.markers import as_outside
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import parse_record
from total_recall.memory.dream.chunks import Chunk
from total_recall.store.notes.note import Note
from total_recall.store.notes.statements import statement
from total_recall.store.proposals import Proposal

_QUOTED_CHARACTERS = 80
_ADDED_UP = ("observations_archived", "hooks_created", "tokens_saved", "runtime_seconds")


@dataclass
class Account:
    """What a night did."""

    model: str = ""
    seconds: float = 0
    notes: int = 0
    tokens_before: int = 0
    tokens_after: int = 0
    tagged: int = 0
    persona: int = 0
    conflicts: int = 0
    moved: list[Note] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)
    hooks: list[Note] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    doubtful: list[Note] = field(default_factory=list)
    over_target: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def archived(self) -> list[Note]:
        return [note for note in self.moved if "reason" in note.tags]

    def counts(self) -> dict[str, int]:
        return {
            "tagged": self.tagged,
            "merged": sum("merged_into" in note.tags for note in self.moved),
            "superseded": sum("replaced_by" in note.tags for note in self.moved),
            "archived": len(self.archived),
            "chunks": len(self.chunks),
            "hooks": len(self.hooks),
            "persona": self.persona,
            "proposals": len(self.proposals),
            "conflicts": self.conflicts,
        }


def write_log(plan: Plan, workspace: Workspace, account: Account) -> None:
    today = workspace.today()
    log = workspace.paths.dream_log(today)
    is_first = not log.exists()
    title = f"# Dream Cycle Log — {today}\n" if is_first else "\n---\n"
    plan.append(log, f"{title}\n{_log(workspace, account)}")
    metrics = workspace.paths.base / "research" / "dream-cycle-metrics" / "daily" / f"{today}.json"
    plan.edit(metrics, partial(_metrics, str(today), account, is_first))


def _log(workspace: Workspace, account: Account) -> str:
    before, after = account.tokens_before, account.tokens_after
    sections = {
        "Summary": [
            f"**Observations analyzed**: {account.notes}",
            f"**Observations archived**: {len(account.moved)}",
            f"**Semantic hooks created**: {len(account.hooks)}",
            f"**Token reduction**: {before} → {after} (saved {before - after} tokens)",
            "**Dry run**: false",
        ],
        "Archived Items": [_quoted(note, _fate(note)) for note in account.moved],
        "Hooks Created": [f"{hook.id} for {', '.join(hook.sources)}" for hook in account.hooks],
        "Validation Results": ["No note was lost.", *account.over_target],
        "Flagged for Review": [_quoted(note, "low confidence") for note in account.doubtful],
        "Next Steps": _next_steps(account),
    }
    head = (
        f"**Run time**: {workspace.now().astimezone(workspace.zone):%H:%M}\n"
        f"**Model**: {account.model}\n"
        f"**Duration**: {account.seconds:.0f} seconds\n"
        f"**Status**: {'model failed' if account.errors else 'ok'}\n\n---\n"
    )
    return head + "".join(
        f"\n## {title}\n\n" + "".join(f"- {line}\n" for line in lines or ["None"])
        for title, lines in sections.items()
    )


def _next_steps(account: Account) -> list[str]:
    steps = [f"Review the proposal {proposal.id}." for proposal in account.proposals]
    if account.conflicts:  # a node's id is made of its words, so none is named
        found = counted(account.conflicts, "conflict")
        steps.append(f"Found {found} in the vault; `total-recall resolve` lists any that are open.")
    return steps


def _fate(note: Note) -> str:
    if note.replaced_by:
        return "replaced"
    return note.tags.get("reason", "a copy").replace("-", " ")


def _quoted(note: Note, remark: str) -> str:
    text = shorten(statement(note), _QUOTED_CHARACTERS)
    return f"{note.id} ({remark}): {as_outside(text) if note.origin == 'external' else text}"


def _metrics(day: str, account: Account, is_first: bool, current: str) -> str:
    """Without a log, what the file holds is from a night that was undone."""
    earlier = {} if is_first else parse_record(current) or {}
    run = {
        "date": day,
        "model": account.model,
        "runtime_seconds": round(account.seconds),
        "observations_total": account.notes,
        "observations_archived": len(account.moved),
        "hooks_created": len(account.hooks),
        "tokens_saved": account.tokens_before - account.tokens_after,
    }
    sums = {
        name: int(number(earlier.get(name), -1e9, 1e9, 0) + number(run[name], -1e9, 1e9, 0))
        for name in _ADDED_UP
    }
    before = account.tokens_after + sums["tokens_saved"]
    totals = {
        "tokens_before": before,
        "tokens_after": account.tokens_after,
        "reduction_pct": round(100 * sums["tokens_saved"] / before) if before else 0,
        # A night that fails validation writes nothing.
        "critical_false_archives": 0,
        "validation_passed": True,
        "dry_run": False,
    }
    return json.dumps(earlier | run | sums | totals, indent=2) + "\n"
