"""Writes rules and commands into files, and takes them out. A fault in one file stops no other.

Two derived files go with them: which skill got which nodes, and a canvas of the vault for Obsidian.
"""

import contextlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from total_recall.context.instructions.selection import (
    Router,
    Selection,
    Skill,
    as_item,
    by_importance,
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
    canvas_path,
    change_state,
    read_state,
    routes_path,
    stamp_path,
)
from total_recall.core import limits
from total_recall.core.errors import Failure, explain
from total_recall.core.text import block
from total_recall.core.text.display import counted, digest
from total_recall.core.text.encoding import read_exactly, require_text
from total_recall.core.text.redact import redact, storable
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, to_jsonl
from total_recall.store.commands.catalogue import all_verbs, winners
from total_recall.store.commands.script import HARMLESS
from total_recall.store.vault.node import CATEGORIES, Node
from total_recall.store.vault.store import Vault

_REST = "commands:rest"
# Of the canvas.
_WIDTH, _HEIGHT, _GAP = 360, 140, 40
_RED = "1"


class Listed(NamedTuple):
    # Stands beside the ids of nodes, none of which has a colon.
    id: str
    name: str
    is_personal: bool
    line: str
    short_line: str


def verbs_at(workspace: Workspace, folder: Path | None) -> Iterator[Listed]:
    """Those that would run there. Nothing of an untrusted file is used, not even its name."""
    for verb in winners(all_verbs(workspace, folder)):
        if verb.is_trusted and (header := verb.header):
            care = "" if header.risk == HARMLESS else "; ask the user before adding --yes"
            short, kind = f"Command `{verb.call}` (risk: {header.risk}{care})", verb.scope.kind
            line = as_item(f"{short}: {redact(header.summary)}")
            yield Listed(f"{kind}:{verb.name}", verb.name, kind == "machine", line, as_item(short))
        elif verb.is_trusted:
            workspace.warn(f"a command is not listed: {verb.problem}")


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


def _note_written(workspace: Workspace, plan: Plan, path: Path, written: Written) -> None:
    change_state(workspace, plan, lambda state: state.files.update({path: written}))


def update_all(
    workspace: Workspace, targets: Sequence[Target], *, with_views: bool
) -> list[Outcome]:
    vault = Vault(workspace)
    written = (id for file in read_state(workspace).files.values() for id in file.lines)
    if vault.has_vanished and any(":" not in id for id in written):  # the others are commands
        raise Failure(
            f"nothing was compiled, because {vault.folder} is empty or gone. If its disk is not "
            "mounted, mount it; to be rid of the rules, run `total-recall compile --remove`"
        )
    nodes = [node for node in vault.nodes(whole=True) if node.may_instruct]
    outcomes = update_files(workspace, targets, nodes, with_verbs=True)
    if with_views:
        routes = to_jsonl(
            {"skill": target.name.parent.name, "path": str(target.name), "node": id}
            for target, outcome in zip(targets, outcomes, strict=True)
            if target.is_skill
            for id in outcome.nodes
        )
        plan, canvas = Plan(), _canvas(nodes)
        plan.edit(routes_path(workspace), lambda _: routes or None)
        plan.edit(canvas_path(workspace), lambda _: canvas)
        workspace.commit(plan)
    return outcomes


def update_files(
    workspace: Workspace, targets: Sequence[Target], nodes: Sequence[Node], *, with_verbs: bool
) -> list[Outcome]:
    """Give only nodes that may instruct. With neither nodes nor verbs, this takes blocks out."""
    updater = _Updater(workspace, targets, nodes)
    folders = {target.folder for target in targets if with_verbs}
    verbs = {folder: list(verbs_at(workspace, folder)) for folder in folders}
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
        present = set(map(digest, block.split(text or "").items))

        def admits_personal(id: str, *lines: str) -> bool:
            """For global nodes and the machine's commands."""
            if target.personal != "keep":
                return target.personal == "add"
            return not present.isdisjoint([written.lines.get(id), *map(digest, lines)])

        def admits(line: Callable[[Node], str], node: Node) -> bool:
            if target.imports_block or not holds_in(node, target.project):
                return False
            return bool(node.project) or admits_personal(node.id, line(node))

        if skill := self._skills.get(target.path):
            chosen, verbs = self._router.choose(skill, partial(admits, skill_line)), []
        else:
            chosen = choose_rules(rule for rule in self._rules if admits(line_of, rule))
            verbs = [
                verb
                for verb in ([] if target.imports_block else verbs)
                if not verb.is_personal or admits_personal(verb.id, verb.line, verb.short_line)
            ]
        whole = chosen._replace(lines=chosen.lines | fit_verbs(chosen, verbs))
        marks = {id: digest(line) for id, line in whole.lines.items()}
        action = self._write(target, text, whole, written._replace(lines=marks))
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
            _note_written(self._workspace, plan, target.path, written)
        self._workspace.commit(plan)
        if new is None and text and not self._workspace.dry_run:
            disk.remove_created_folders(target.path, written.created_parts)
        if new and chosen.lines and not block.ends_within(new, target.cap_bytes):
            self._workspace.warn(
                f"{target.agent} reads only the first {target.cap_bytes:,} bytes of {target.name}; "
                "shorten the file, or move the total-recall block up"
            )
        return _action(text, new, chosen)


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
            _note_written(workspace, plan, path, written._replace(lines=others))
    plan.edit(routes_path(workspace), partial(_routes_without, ids))
    plan.edit(canvas_path(workspace), partial(_canvas_without, ids))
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


def _canvas(nodes: Sequence[Node]) -> str | None:
    """JSON Canvas: a column of cards for each category."""
    rules_first = sorted(by_importance(nodes), key=lambda node: not node.is_invariant)
    shown = rules_first[: limits.CANVAS_CARDS]
    columns = ([node for node in shown if node.category == name] for name in CATEGORIES)
    cards = [
        _card(node, column, row)
        for column, members in enumerate(filter(None, columns))
        for row, node in enumerate(members)
    ]
    ids = {node.id for node in shown}
    return _as_canvas(cards, [edge for node in shown for edge in _edges(node, ids)])


def _card(node: Node, column: int, row: int) -> Record:
    return {
        "id": node.id,
        "type": "text",
        "text": f"{node.title[:200]}\n\n[[{node.path.stem}|{node.category}]]",
        "x": column * (_WIDTH + 3 * _GAP),
        "y": row * (_HEIGHT + _GAP),
        "width": _WIDTH,
        "height": _HEIGHT,
        **({"color": _RED} if node.is_invariant else {}),
    }


def _edges(node: Node, shown: set[str]) -> Iterator[Record]:
    labels = dict.fromkeys(node.related, "related") | dict.fromkeys(node.contradicts, "contradicts")
    for id in [id for id in labels if id in shown and id != node.id][: limits.LINKS_PER_CARD]:
        yield {"id": f"{node.id}>{id}", "fromNode": node.id, "toNode": id, "label": labels[id]}


def _routes_without(ids: Collection[str], text: str) -> str | None:
    records = filter(None, map(parse_record, text.split("\n")))
    return to_jsonl(record for record in records if record.get("node") not in ids) or None


def _canvas_without(ids: Collection[str], text: str) -> str | None:
    try:
        canvas = json.loads(text)
        cards = [card for card in canvas["nodes"] if card["id"] not in ids]
        edges = [e for e in canvas["edges"] if e["fromNode"] not in ids and e["toNode"] not in ids]
    except (ValueError, KeyError, TypeError):
        return None  # the next run makes a new one
    return _as_canvas(cards, edges)


def _as_canvas(cards: list[Record], edges: list[Record]) -> str | None:
    canvas = {"nodes": cards, "edges": edges}
    return json.dumps(canvas, ensure_ascii=False, indent="\t") + "\n" if cards else None
