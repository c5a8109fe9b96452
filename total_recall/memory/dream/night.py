"""One night: every change is planned, the result is checked, and one commit makes it."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from total_recall.core.clock import stamp
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.memory.dream.chunks import ChunkFiles
from total_recall.memory.dream.findings import Findings
from total_recall.memory.dream.hints import fit_hooks, make_hooks
from total_recall.memory.dream.log import Account, write_log
from total_recall.memory.dream.memory import Memory
from total_recall.memory.dream.outdated import retire_outdated
from total_recall.memory.dream.persona import refresh_persona
from total_recall.memory.dream.promotion import Promotion
from total_recall.memory.dream.topics import find_topics
from total_recall.memory.dream.validation import validate
from total_recall.memory.reflector import rules
from total_recall.memory.reflector.consolidation import Consolidation
from total_recall.store import proposals
from total_recall.store.admission.admit import VaultTransaction
from total_recall.store.notes import store
from total_recall.store.notes.notebook import read_entries, read_notes
from total_recall.store.notes.size import by_project, visible_tokens
from total_recall.store.notes.worth import is_doubtful

T = TypeVar("T")


class Night:
    def __init__(self, workspace: Workspace, text: str) -> None:
        self._workspace = workspace
        self._paths = workspace.paths
        self._today = workspace.today()
        self._target = workspace.settings.dream.token_target
        self._plan = Plan(undo_label=f"dream of {stamp(workspace.now())}")
        self._account = Account(
            notes=sum(not note.is_hook for note in read_notes(text)),
            tokens_before=visible_tokens(read_entries(text)),
        )
        # Working memory as the plan so far leaves it.
        self.text = text

    def run(self) -> Report:
        started, account = time.monotonic(), self._account
        self._tidy()
        memory = Memory(self._paths, self._today, self.text, account.moved)
        self._chunk(memory)
        self._leave_hooks()
        account.persona = refresh_persona(self._plan, self._paths, memory, account.archived)
        self._propose(memory)
        account.doubtful = list(filter(is_doubtful, memory.current))
        self._measure()
        with self._workspace.lock("vault"):
            vault = VaultTransaction(self._workspace, self._plan)
            retire_outdated(vault, memory)
            account.conflicts = vault.settle_existing()
            account.seconds = time.monotonic() - started
            self._commit()
        return Report(self._summary(), account.counts(), account.errors)

    def _tidy(self) -> None:
        self._account.tagged = self._apply(partial(rules.tag_untagged, today=self._today))
        settled = None
        while settled != self.text:  # a note that was merged may go on to replace another
            settled = self.text
            self._apply(rules.supersede_changed)
            self._apply(rules.merge_copies)
        self._apply(partial(rules.archive_outlived, today=self._today))
        self._apply(
            partial(rules.archive_over_target, target_tokens=self._target, today=self._today)
        )

    def _apply(self, rule: Callable[[Consolidation], T]) -> T:
        """Each rule sees what the one before it left."""
        consolidation = Consolidation(self.text, self._today)
        result = rule(consolidation)
        consolidation.add_to(self._plan, self._paths)
        self._account.moved += consolidation.moved
        self.text = consolidation.result()
        return result

    def _chunk(self, memory: Memory) -> None:
        account, profile = self._account, self._workspace.settings.profile
        files = ChunkFiles(self._paths, self._today)
        files.mark_outdated(self._plan, memory.successors)
        taken = files.cited()
        candidates = [
            note
            for note in (*account.archived, *memory.current)
            if "type" in note.tags  # the user's prose is not summed up
            and note.id not in taken
            and not (note.is_protected(self._today) or is_doubtful(note))
        ]
        names = f"{profile.primary_user_name} {profile.assistant_name}"
        topics = find_topics(candidates, memory.recent, names)
        findings = Findings(self._workspace)
        account.chunks = files.add(self._plan, topics, findings.of(topics))
        account.model, account.errors = findings.engine_name, findings.errors

    def _leave_hooks(self) -> None:
        account = self._account
        new = make_hooks(account.archived, account.chunks, self._today)
        account.hooks = self._apply(
            partial(fit_hooks, new=new, target_tokens=self._target, today=self._today)
        )
        lines = [(self._today, hook.line()) for hook in account.hooks]
        store.add_to_working_memory(self._plan, self._paths, lines)
        self.text = store.with_lines(self.text, lines)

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
        account, counts = self._account, self._account.counts()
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
            f"{account.tokens_before:,} tokens to {account.tokens_after:,} ({account.model})."
        )
        if account.proposals:
            text += "\nSee the proposals with `total-recall review`."
        return text
