"""Brings files up to date, one at a time, so that a fault in one stops no other."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from total_recall.context.instructions.outcome import Outcome
from total_recall.context.instructions.selection import Selection, choose_rules, holds_in, line_of
from total_recall.context.instructions.skills import Router, Skill, read_skill, skill_line
from total_recall.context.instructions.state import Written, note_written, read_state
from total_recall.context.instructions.targets import Target
from total_recall.context.instructions.verbs import Listed, fit_verbs, verbs_at
from total_recall.context.instructions.writing import (
    record_for,
    remove_empty_folders,
    rewritten,
    with_lines,
)
from total_recall.core.errors import Failure
from total_recall.core.text import block
from total_recall.core.text.digest import digest
from total_recall.core.text.display import counted
from total_recall.core.text.encoding import read_exactly
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.node import Node


def update_files(
    workspace: Workspace, targets: Sequence[Target], nodes: Sequence[Node], *, with_verbs: bool
) -> list[Outcome]:
    """Give only nodes that may instruct. With neither nodes nor verbs, this takes blocks out."""
    updater = _Updater(workspace, targets, nodes)
    folders = {target.folder for target in targets if with_verbs}
    verbs = {folder: verbs_at(workspace, folder) for folder in folders}
    outcomes = []
    for target in targets:
        try:
            outcomes.append(updater.update(target, verbs.get(target.folder, ())))
        except (Failure, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else None
            outcomes.append(Outcome(str(target.name), "failed", error=reason or str(error)))
    if left_out := {id for outcome in outcomes for id in outcome.left_out}:
        workspace.warn(
            f"no room for {counted(len(left_out), 'node')}; shorten some, or raise the importance "
            "of those that must go in. The report of `compile` names them"
        )
    return outcomes


class _Updater:
    def __init__(
        self, workspace: Workspace, targets: Sequence[Target], nodes: Sequence[Node]
    ) -> None:
        self._workspace = workspace
        self._known = read_state(workspace).files
        self._rules = [node for node in nodes if node.is_invariant]
        self._personal = {node.id for node in nodes if not node.project}
        self._skills = _read_skills(targets)
        self._router = Router(nodes if self._skills else [], list(self._skills.values()))

    def update(self, target: Target, verbs: Sequence[Listed]) -> Outcome:
        if target.refusal:
            raise Failure(target.refusal)
        text = read_exactly(target.path)
        written = record_for(target.path, text, target.preamble, self._known.get(target.path))
        gate = _Gate(target, text or "", written)
        if skill := self._skills.get(target.path):
            chosen, verbs = self._router.choose(skill, partial(gate.admits, skill_line)), []
        else:
            chosen = choose_rules(rule for rule in self._rules if gate.admits(line_of, rule))
            verbs = list(filter(gate.admits_verb, verbs))
        whole = chosen._replace(lines=chosen.lines | fit_verbs(chosen, verbs))
        action = self._write(target, text, whole, with_lines(written, whole.lines))
        listed = [verb for verb in verbs if verb.id in whole.lines]
        if missing := len(verbs) - len(listed):
            self._workspace.warn(f"no room for {counted(missing, 'command')} in {target.name}")
        personal = len(self._personal & chosen.lines.keys()) if target.project else 0
        ids = list(chosen.lines)
        outcome = Outcome(str(target.name), action, ids, chosen.left_out, personal, target.agent)
        return outcome._replace(
            commands=[verb.name for verb in listed],
            personal_commands=sum(verb.is_personal for verb in listed) if target.project else 0,
        )

    def _write(self, target: Target, text: str | None, chosen: Selection, written: Written) -> str:
        def edit(current: str) -> str | None:
            if target.imports_block:
                return block.without_block(current) or written.preamble
            return rewritten(current, chosen.heading, list(chosen.lines.values()), written)

        new, plan = edit(text or ""), Plan()
        if new != text:
            plan.edit(target.path, edit)
            plan.shared.update([target.path] if target.project else [])
        if new != text or (chosen.lines and written != self._known.get(target.path)):
            note_written(self._workspace, plan, target.path, written)
        self._workspace.commit(plan)
        if new is None and text and not self._workspace.dry_run:
            remove_empty_folders(target.path, written)
        if new and chosen.lines and not block.ends_within(new, target.cap_bytes):
            self._workspace.warn(
                f"{target.agent} reads only the first {target.cap_bytes:,} bytes of {target.name}; "
                "shorten the file, or move the total-recall block up"
            )
        return _action(text, new, chosen)


class _Gate:
    """What may be in one file. Global nodes and the machine's commands are personal."""

    def __init__(self, target: Target, text: str, written: Written) -> None:
        self._target = target
        self._written = written
        self._present = set(map(digest, block.split(text).items))

    def admits(self, line: Callable[[Node], str], node: Node) -> bool:
        if self._target.imports_block or not holds_in(node, self._target.project):
            return False
        return bool(node.project) or self._admits_personal(node.id, line(node))

    def admits_verb(self, verb: Listed) -> bool:
        if self._target.imports_block:
            return False
        return not verb.is_personal or self._admits_personal(verb.id, verb.line, verb.short_line)

    def _admits_personal(self, id: str, *lines: str) -> bool:
        if self._target.personal != "keep":
            return self._target.personal == "add"
        return not self._present.isdisjoint([self._written.lines.get(id), *map(digest, lines)])


def _read_skills(targets: Sequence[Target]) -> dict[Path, Skill]:
    skills = {}
    for target in targets:
        if target.is_skill and not target.refusal:
            with contextlib.suppress(Failure, OSError):  # updating it will report the fault
                text = block.without_block(read_exactly(target.path) or "")
                skills[target.path] = read_skill(target.name.parent.name, text)
    return skills


def _action(before: str | None, after: str | None, chosen: Selection) -> str:
    if before == after:
        return "unchanged"
    if before is None:
        return "created"
    if after is None:
        return "deleted"
    return "updated" if chosen.lines else "cleared"
