"""One night: every change is planned, the result is checked, and one commit makes and logs it."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import TypeVar

from total_recall.core.clock import stamp
from total_recall.core.errors import Failure
from total_recall.core.text.display import as_outside, counted, shorten
from total_recall.core.text.encoding import to_text
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Layout, Report, Workspace
from total_recall.core.workspace.plan import Append, Plan, Replace, work_out
from total_recall.core.workspace.records import parse_record
from total_recall.memory.consolidate.history import Memory, refresh_persona, retire_outdated
from total_recall.memory.consolidate.promotion import Promotion
from total_recall.memory.consolidate.rules import (
    Consolidation,
    archive_outlived,
    archive_over_target,
    merge_copies,
    supersede_changed,
    tag_untagged,
)
from total_recall.memory.consolidate.topics import (
    Chunk,
    ChunkFiles,
    Findings,
    find_topics,
    fit_hooks,
    make_hooks,
)
from total_recall.store import proposals
from total_recall.store.notes.note import Note, is_doubtful, must_stay
from total_recall.store.notes.notebook import (
    add_to_working_memory,
    by_project,
    read_entries,
    read_notes,
    statement,
    visible_tokens,
    with_lines,
)
from total_recall.store.proposals import Proposal
from total_recall.store.vault.admission import VaultTransaction

_QUOTED_CHARACTERS = 80
_ADDED_UP = ("observations_archived", "hooks_created", "tokens_saved", "runtime_seconds")

_NAMED = 5

T = TypeVar("T")


@dataclass
class Tally:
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


def write_log(plan: Plan, workspace: Workspace, tally: Tally) -> None:
    today = workspace.today()
    log = workspace.paths.dream_log(today)
    is_first = not log.exists()
    title = f"# Dream Cycle Log — {today}\n" if is_first else "\n---\n"
    plan.append(log, f"{title}\n{_log(workspace, tally)}")
    metrics = workspace.paths.base / "research" / "dream-cycle-metrics" / "daily" / f"{today}.json"
    plan.edit(metrics, partial(_metrics, str(today), tally, is_first))


def _log(workspace: Workspace, tally: Tally) -> str:
    before, after = tally.tokens_before, tally.tokens_after
    sections = {
        "Summary": [
            f"**Observations analyzed**: {tally.notes}",
            f"**Observations archived**: {len(tally.moved)}",
            f"**Semantic hooks created**: {len(tally.hooks)}",
            f"**Token reduction**: {before} → {after} (saved {before - after} tokens)",
            "**Dry run**: false",
        ],
        "Archived Items": [_quoted(note, _fate(note)) for note in tally.moved],
        "Hooks Created": [f"{hook.id} for {', '.join(hook.sources)}" for hook in tally.hooks],
        "Validation Results": ["No note was lost.", *tally.over_target],
        "Flagged for Review": [_quoted(note, "low confidence") for note in tally.doubtful],
        "Next Steps": _next_steps(tally),
    }
    head = (
        f"**Run time**: {workspace.now().astimezone(workspace.zone):%H:%M}\n"
        f"**Model**: {tally.model}\n"
        f"**Duration**: {tally.seconds:.0f} seconds\n"
        f"**Status**: {'model failed' if tally.errors else 'ok'}\n\n---\n"
    )
    return head + "".join(
        f"\n## {title}\n\n" + "".join(f"- {line}\n" for line in lines or ["None"])
        for title, lines in sections.items()
    )


def _next_steps(tally: Tally) -> list[str]:
    steps = [f"Review the proposal {proposal.id}." for proposal in tally.proposals]
    if tally.conflicts:  # a node's id is made of its words, so none is named
        found = counted(tally.conflicts, "conflict")
        steps.append(f"Found {found} in the vault; `total-recall resolve` lists any that are open.")
    return steps


def _fate(note: Note) -> str:
    if note.replaced_by:
        return "replaced"
    return note.tags.get("reason", "a copy").replace("-", " ")


def _quoted(note: Note, remark: str) -> str:
    text = shorten(statement(note), _QUOTED_CHARACTERS)
    return f"{note.id} ({remark}): {as_outside(text) if note.origin == 'external' else text}"


def _metrics(day: str, tally: Tally, is_first: bool, current: str) -> str:
    """Without a log, what the file holds is from a night that was undone."""
    earlier = {} if is_first else parse_record(current) or {}
    run = {
        "date": day,
        "model": tally.model,
        "runtime_seconds": round(tally.seconds),
        "observations_total": tally.notes,
        "observations_archived": len(tally.moved),
        "hooks_created": len(tally.hooks),
        "tokens_saved": tally.tokens_before - tally.tokens_after,
    }
    sums = {
        name: int(number(earlier.get(name), -1e9, 1e9, 0) + number(run[name], -1e9, 1e9, 0))
        for name in _ADDED_UP
    }
    before = tally.tokens_after + sums["tokens_saved"]
    totals = {
        "tokens_before": before,
        "tokens_after": tally.tokens_after,
        "reduction_pct": round(100 * sums["tokens_saved"] / before) if before else 0,
        # A night that fails validation writes nothing.
        "critical_false_archives": 0,
        "validation_passed": True,
        "dry_run": False,
    }
    return json.dumps(earlier | run | sums | totals, indent=2) + "\n"


class WouldLose(Failure):
    code = "validation"


def validate(plan: Plan, paths: Layout, today: date) -> None:
    """Raise unless every note is still somewhere, and every protected one in force or replaced."""
    steps = {step.path: step for step in work_out(plan)}
    step = steps.pop(paths.observations, None)
    if not isinstance(step, Replace):
        return
    working = _notes(step.after)
    archived = [
        note
        for path, written in steps.items()
        if path.parent == paths.archive / "observations"
        for note in _notes(written.data if isinstance(written, Append) else written.after)
    ]
    before = [note for note in _notes(step.before) if not note.is_hook]
    anywhere = {(note.project, note.text) for note in (*working, *archived)}
    _refuse("lose", [note for note in before if (note.project, note.text) not in anywhere])
    in_force = {(note.project, note.text) for note in (*working, *_succeeded(archived, working))}
    protected = (note for note in before if must_stay(note, today))
    _refuse("archive", [note for note in protected if (note.project, note.text) not in in_force])


def _succeeded(archived: list[Note], working: list[Note]) -> list[Note]:
    ids = {note.id for note in (*working, *archived)}
    heirs = ((note, note.replaced_by or note.tags.get("merged_into")) for note in archived)
    return [note for note, heir in heirs if heir in ids and heir != note.id]


def _notes(data: bytes | None) -> list[Note]:
    return read_notes(to_text(data or b""))


def _refuse(verb: str, notes: list[Note]) -> None:
    if notes:
        raise WouldLose(
            f"tonight's changes would {verb} {counted(len(notes), 'note')} that must stay "
            f"({', '.join(note.id for note in notes[:_NAMED])}), so nothing was changed. "
            "Run `dream` again; if that fails too, please report it"
        )


class Dream:
    def __init__(self, workspace: Workspace, text: str) -> None:
        self._workspace = workspace
        self._paths = workspace.paths
        self._today = workspace.today()
        self._target = workspace.settings.dream.token_target
        self._plan = Plan(undo_label=f"dream of {stamp(workspace.now())}")
        self._account = Tally(
            notes=sum(not note.is_hook for note in read_notes(text)),
            tokens_before=visible_tokens(read_entries(text)),
        )
        # Working memory as the plan so far leaves it.
        self.text = text

    def run(self) -> Report:
        started, tally = time.monotonic(), self._account
        self._tidy()
        memory = Memory(self._paths, self._today, self.text, tally.moved)
        self._chunk(memory)
        self._leave_hooks()
        tally.persona = refresh_persona(self._plan, self._paths, memory, tally.archived)
        self._propose(memory)
        tally.doubtful = list(filter(is_doubtful, memory.current))
        self._measure()
        with self._workspace.lock("vault"):
            vault = VaultTransaction(self._workspace, self._plan)
            retire_outdated(vault, memory)
            tally.conflicts = vault.settle_existing()
            tally.seconds = time.monotonic() - started
            self._commit()
        return Report(self._summary(), tally.counts(), tally.errors)

    def _tidy(self) -> None:
        self._account.tagged = self._apply(partial(tag_untagged, today=self._today))
        settled = None
        while settled != self.text:  # a note that was merged may go on to replace another
            settled = self.text
            self._apply(supersede_changed)
            self._apply(merge_copies)
        self._apply(partial(archive_outlived, today=self._today))
        self._apply(partial(archive_over_target, target_tokens=self._target, today=self._today))

    def _apply(self, rule: Callable[[Consolidation], T]) -> T:
        """Each rule sees what the one before it left."""
        consolidation = Consolidation(self.text, self._today)
        result = rule(consolidation)
        consolidation.add_to(self._plan, self._paths)
        self._account.moved += consolidation.moved
        self.text = consolidation.result()
        return result

    def _chunk(self, memory: Memory) -> None:
        tally, profile = self._account, self._workspace.settings.profile
        files = ChunkFiles(self._paths, self._today)
        files.mark_outdated(self._plan, memory.successors)
        taken = files.cited()
        candidates = [
            note
            for note in (*tally.archived, *memory.current)
            if "type" in note.tags  # the user's prose is not summed up
            and note.id not in taken
            and not (note.is_protected(self._today) or is_doubtful(note))
        ]
        names = f"{profile.primary_user_name} {profile.assistant_name}"
        topics = find_topics(candidates, memory.recent, names)
        findings = Findings(self._workspace)
        tally.chunks = files.add(self._plan, topics, findings.of(topics))
        tally.model, tally.errors = findings.engine_name, findings.errors

    def _leave_hooks(self) -> None:
        tally = self._account
        new = make_hooks(tally.archived, tally.chunks, self._today)
        tally.hooks = self._apply(
            partial(fit_hooks, new=new, target_tokens=self._target, today=self._today)
        )
        lines = [(self._today, hook.line()) for hook in tally.hooks]
        add_to_working_memory(self._plan, self._paths, lines)
        self.text = with_lines(self.text, lines)

    def _propose(self, memory: Memory) -> None:
        promotion = Promotion(self._workspace, memory)
        for proposal in promotion.withdrawn:
            self._plan.delete(proposal.path)
        self._account.proposals = promotion.new_proposals()
        proposals.stage(self._plan, self._paths, self._account.proposals, self._workspace.now())

    def _measure(self) -> None:
        entries = read_entries(self.text)
        self._account.tokens_after = visible_tokens(entries)
        for project, own in by_project(entries).items():
            if (tokens := visible_tokens(own)) > self._target:
                warning = (
                    f"the notes of {project or 'no project'} take {tokens:,} tokens, because so "
                    f"many must stay; prune them, or raise dream.token_target from {self._target:,}"
                )
                self._workspace.warn(warning)
                self._account.over_target.append(f"Warning: {warning}.")

    def _commit(self) -> None:
        if self._plan.changes:
            validate(self._plan, self._paths, self._today)
        elif self._paths.dream_log(self._today).exists() or not self._account.notes:
            return
        else:
            self._plan = Plan()  # a quiet night is logged, but `undo` should reach past it
        write_log(self._plan, self._workspace, self._account)
        self._workspace.commit(self._plan)

    def _summary(self) -> str:
        tally, counts = self._account, self._account.counts()
        done = [
            f"{verb} {counted(counts[name], noun)}"
            for name, verb, noun in (
                ("tagged", "tagged", "note"),
                ("merged", "merged", "duplicate"),
                ("superseded", "superseded", "note"),
                ("archived", "archived", "note"),
                ("chunks", "summed up", "topic"),
                ("persona", "changed", "persona line"),
                ("proposals", "made", "proposal"),
                ("conflicts", "found", "vault conflict"),
            )
            if counts[name]
        ]
        text = (
            f"{', '.join(done).capitalize() or 'Every note stays'}: from "
            f"{tally.tokens_before:,} tokens to {tally.tokens_after:,} ({tally.model})."
        )
        if tally.proposals:
            text += "\nSee the proposals with `total-recall review`."
        return text
