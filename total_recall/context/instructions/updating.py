"""Writes rules and commands into files, and takes them out. A fault in one file stops no other."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from total_recall.context.instructions.selection import (
    Router,
    Selection,
    Skill,
    as_item,
    choose_rules,
    fits,
    holds_in,
    line_of,
    read_skill,
    skill_line,
)
from total_recall.context.instructions.targets import (
    Outcome,
    Target,
    Written,
    note_written,
    read_state,
    stamp_path,
)
from total_recall.context.instructions.views import strip_views
from total_recall.core.errors import Failure, explain
from total_recall.core.text import block
from total_recall.core.text.display import counted, digest
from total_recall.core.text.encoding import read_exactly, require_text
from total_recall.core.text.redact import redact, storable
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.commands.catalogue import Verb, all_verbs, winners
from total_recall.store.commands.script import HARMLESS, Header
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault

_REST = "commands:rest"


class Listed(NamedTuple):
    # Stands beside the ids of nodes, none of which has a colon.
    id: str
    name: str
    is_personal: bool
    line: str
    short_line: str


def verbs_at(workspace: Workspace, folder: Path | None) -> list[Listed]:
    """Those that would run there. Nothing of an untrusted file is used, not even its name."""
    verbs = [verb for verb in winners(all_verbs(workspace, folder)) if verb.is_trusted]
    for verb in verbs:
        if verb.problem:
            workspace.warn(f"a command is not listed: {verb.problem}")
    return [_listed(verb, verb.header) for verb in verbs if verb.header]


def _listed(verb: Verb, header: Header) -> Listed:
    care = "" if header.risk == HARMLESS else "; ask the user before adding --yes"
    short = f"Command `{verb.call}` (risk: {header.risk}{care})"
    line = as_item(f"{short}: {redact(header.summary)}")
    kind = verb.scope.kind
    return Listed(f"{kind}:{verb.name}", verb.name, kind == "machine", line, as_item(short))


def fit_verbs(rules: Selection, verbs: Sequence[Listed]) -> dict[str, str]:
    """In the room that the rules leave: with their help, else without, else as many as fit."""

    def has_room(lines: Mapping[str, str]) -> bool:
        return fits([*rules.lines.values(), *lines.values()])

    for lines in ({v.id: v.line for v in verbs}, {v.id: v.short_line for v in verbs}):
        if has_room(lines):
            return lines
    best: dict[str, str] = {}
    nearest_first = sorted(verbs, key=lambda verb: verb.is_personal)
    for count in range(len(verbs)):
        rest = counted(len(verbs) - count, "more command" if count else "command")
        lines = {verb.id: verb.short_line for verb in nearest_first[:count]}
        lines[_REST] = as_item(f"`total-recall command list` shows {rest}.")
        if not has_room(lines):
            break
        best = lines
    return best


def rewritten(text: str, heading: str, items: list[str], written: Written) -> str | None:
    """With no items the block goes, and with it a file that only we made."""
    if items:
        start = text or (written.preamble if written.created_parts else "")
        return block.with_block(start, block.render(heading, list(dict.fromkeys(items))))
    rest = block.without_block(text)
    return None if written.created_parts and rest in ("", written.preamble) else rest


def record_for(path: Path, text: str | None, preamble: str, known: Written | None) -> Written:
    """Whether a file is ours is decided when it gets its block. Raises `NotText`."""
    if text is None:
        return Written({}, disk.missing_parts(path), preamble)
    require_text(text, path)  # with our block in it, a refused file would have two encodings
    if not block.split(text).block:
        return known if known and text and text == known.preamble else Written({})
    # A block that we have no record of came with a clone or from another workspace.
    return known or Written({}, int(block.without_block(text) in ("", preamble)), preamble)


def with_lines(written: Written, lines: dict[str, str]) -> Written:
    return written._replace(lines={id: digest(line) for id, line in lines.items()})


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
            disk.remove_created_folders(target.path, written.created_parts)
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


def strip_nodes(
    workspace: Workspace, plan: Plan, ids: Collection[str], rests: Mapping[str, str] = {}
) -> list[str]:
    """Plan it whether or not compiling is on, and return a message for each file out of reach.

    A node with a text in `rests` keeps its line, with that text.
    Call it while the nodes still exist, and commit, within `workspace.lock("vault")`.
    """
    if not ids:
        return []
    nodes = [node for node in Vault(workspace).contents().nodes if node.id in ids]
    lines = {line(node) for node in nodes for line in (line_of, skill_line)}
    shorter = {
        line(node): line(replace(node, title="", body=storable(rests[node.id])))
        for node in nodes
        if node.id in rests
        for line in (line_of, skill_line)
    }
    problems = []
    for path, written in read_state(workspace).files.items():
        others = {id: mark for id, mark in written.lines.items() if id not in ids}
        renewed = {
            old: new for old, new in shorter.items() if digest(old) in written.lines.values()
        }
        edit = partial(_stripped, written, others, lines, renewed)
        # Under a hash, since the node's id may be made of the words that go.
        others = others | {digest(new): digest(new) for new in renewed.values()}
        try:
            if (text := read_exactly(path)) and edit(text) != text:
                require_writable(path)
                plan.edit(path, edit)
        except (Failure, OSError) as error:
            problems.append(
                f"{path} may still hold the text until it is compiled again: {explain(error)}"
            )
        if others != written.lines:
            note_written(workspace, plan, path, written._replace(lines=others))
    strip_views(workspace, plan, ids)
    plan.delete(stamp_path(workspace))
    return problems


def _stripped(
    written: Written, others: dict[str, str], lines: set[str], renewed: Mapping[str, str], text: str
) -> str | None:
    parts = block.split(text)
    # Git may have brought back a block that we have since replaced.
    kept = [renewed.get(item, item) for item in parts.items if item in renewed or item not in lines]
    if others != written.lines:
        # The line may be of an older wording, or edited. Keep only what we know to be another's.
        kept = [
            item for item in kept if digest(item) in others.values() or item in renewed.values()
        ]
    return text if kept == parts.items else rewritten(text, parts.heading, kept, written)
