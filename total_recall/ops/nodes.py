"""Operations on nodes. `seen` is the version that the user was shown, and no other is changed."""

import shlex
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from total_recall.core.errors import BadUsage, ChangedMeanwhile, Failure, explain
from total_recall.core.origin import Origin
from total_recall.core.text.display import counted, digest, one_line, shorten
from total_recall.core.text.encoding import read_text
from total_recall.core.text.front_matter import split
from total_recall.core.text.redact import storable
from total_recall.core.text.secret_names import REDACTED
from total_recall.core.text.values import flag, require_choice
from total_recall.core.workspace.home import Report, Workspace
from total_recall.ops.caller import CLAIM, NotAllowed, is_claimed, require_changeable
from total_recall.store.vault.admission import Outcome, VaultTransaction, changing_vault, cleaned
from total_recall.store.vault.conflicts import find_conflicts
from total_recall.store.vault.node import CATEGORIES, Node, freshness, gloss, summary
from total_recall.store.vault.node_file import as_category
from total_recall.store.vault.store import Vault, find_node
from total_recall.store.vault.tombstones import Tombstones, rejected_passages

_FATES = {
    "superseded": "It replaces",
    "draft": "Until you run `total-recall resolve`, it sets aside",
    "active": "It may contradict",
}
_ID_WIDTH = 40
_EDITABLE = (
    *("body", "title", "category", "status", "priority", "confidence", "importance", "modality"),
    *("tags", "related", "routes_to_skills", "half_life_days", "origin", "sources"),
    *("front_matter", "updated"),
)
# Keys of front matter: the token that last wrote a node, and whether one has archived it.
WRITER, ARCHIVED = "x_written_by", "x_archived"


class NotStored(Failure):
    """An agent's text is empty, or was rejected."""

    _argument = "content"


def remember(workspace: Workspace, candidate: Node, *, force: bool) -> Report:
    with changing_vault(workspace) as vault:
        outcome = vault.admit(candidate, force=force)
    if outcome.action == "empty":
        raise BadUsage("there is nothing to remember: the text is empty, or all of it is <private>")
    if outcome.action == "rejected":
        raise Failure("you rejected this with `forget --reject`; add --force to store it anyway")
    require_words(workspace, candidate.body, outcome.node.body)
    node = outcome.node
    kind = "the rule " if node.priority == "absolute" else ""
    place = f" for {node.project}" if node.project else ""
    verb = "Already known as" if outcome.action == "merged" else "Remembered"
    return report_outcome(f"{verb} {kind}{node.id}{place}", outcome)


def report_outcome(opening: str, outcome: Outcome) -> Report:
    node, rivals = outcome.node, outcome.rivals
    lines = [f"{opening}." if node.is_active else f"{opening}, but it is not in force."]
    lines += [f"{_FATES[rival.status]} {rival.id}: {gloss(rival, 100)}" for rival in rivals]
    if node.contradicts and rivals:
        lines += [
            f"To replace that:  total-recall resolve --supersede {node.id}",
            f"If both hold:     total-recall resolve --keep {node.id} --keep {rivals[0].id}",
        ]
    data = {
        "id": node.id,
        "path": str(node.path),
        "status": node.status,
        "duplicate": outcome.action == "merged",
        "supersedes": [rival.id for rival in rivals if rival.status == "superseded"],
        "conflicts": [rival.id for rival in rivals if rival.status != "superseded"],
    }
    return Report("\n".join(lines), data)


def store_node(vault: VaultTransaction, node: Node, *, force: bool = False) -> Outcome:
    """Admit an agent's node. Raises if nothing is stored, so that the whole plan is dropped."""
    outcome = vault.admit(node, force=force)
    if outcome.action in ("empty", "rejected"):
        raise _refusal(vault.tombstones, outcome.node)
    if outcome.action == "merged" and is_claimed(node) and not outcome.node.is_approved:
        return outcome._replace(node=vault.mark(outcome.node.id, {CLAIM: True}))
    return outcome


def edit_node(
    vault: VaultTransaction, old: Node, new: Node, *, by: Origin, replacing: tuple[str, ...] = ()
) -> Outcome:
    """Give a node the words and the standing of `new`, and check it against the others again.

    An agent's version of one of the user's nodes waits beside it until the user chooses.
    """
    if by != "user":
        require_changeable(old)
        if old.is_approved:
            if new.text == old.text or not new.is_active:
                raise NotAllowed(old)
            return store_node(vault, replace(new, supersedes=(*replacing, old.id)))
        _require_open_to_agents(old)
        if not new.body or (new.text != old.text and vault.is_rejected(new)):
            raise _refusal(vault.tombstones, new)
    node = vault.change(old.id, **{name: getattr(new, name) for name in _EDITABLE})
    return vault.reconsider(node, replacing) if node.is_active else Outcome("added", node)


def archive_as_agent(vault: VaultTransaction, node: Node) -> Node:
    """Take a node out of force for an agent."""
    require_changeable(node)
    if node.is_approved:
        raise NotAllowed(node)
    vault.retire(node.id)
    return vault.mark(node.id, {ARCHIVED: True})


def status_of(node: Node) -> str:
    """SSSS has no status `archived`, so a file says `deprecated`."""
    written = node.front_matter
    is_archived = flag(written.get(ARCHIVED)) or written.get("status") == "archived"
    return "archived" if node.status == "deprecated" and is_archived else node.status


def _require_open_to_agents(node: Node) -> None:
    """A draft that waits for the user must be what they saw when they approve it."""
    is_resting = status_of(node) == "archived" or (node.status == "draft" and not node.contradicts)
    if not node.is_active and not (is_resting and WRITER in node.front_matter):
        cause = "waits for the user" if node.status == "draft" else f"is {status_of(node)}"
        raise Failure(
            f"{node.id} {cause}, so it is not in force; store what holds now as a new node"
        )


def _refusal(tombstones: Tombstones, node: Node) -> Failure:
    """Say why a node that is empty or has a tombstone was not stored."""
    passage = next(iter(rejected_passages(tombstones, node)), node.body)
    rejection = tombstones.find(passage)
    what = "this" if passage == node.body else f'the words "{shorten(one_line(passage), 100)}"'
    if not node.body:
        return NotStored("there is nothing to store: it is all <private>, or recalled text")
    if rejection is None or rejection.by == "user":
        return NotStored(
            f"the user rejected {what}, so it was not stored. "
            "Only they can bring it back, with `total-recall remember --force`"
        )
    reason = f" ({rejection.reason})" if rejection.reason else ""
    return NotStored(
        f"an agent rejected {what}{reason}, so it was not stored. "
        "If that was a mistake, capture it with override_rejection: true"
    )


def list_nodes(workspace: Workspace, *, category: str, tag: str, with_retired: bool) -> Report:
    wanted = category and require_choice("category", as_category(category) or category, CATEGORIES)
    nodes = [
        node
        for node in Vault(workspace).nodes()
        if wanted in ("", node.category)
        and tag.casefold() in ("", *map(str.casefold, node.tags))
        and (with_retired or node.status in ("active", "draft"))
    ]
    width = min(max((len(node.id) for node in nodes), default=0), _ID_WIDTH)
    lines = []
    for name in CATEGORIES:
        if rows := [_row(node, width) for node in nodes if node.category == name]:
            lines += [name, *rows]
    text = "\n".join(lines) or 'No nodes. Add one with `total-recall remember "…"`.'
    return Report(text, list(map(summary, nodes)))


def show_node(workspace: Workspace, id: str) -> Report:
    nodes, now = Vault(workspace).nodes(), workspace.now()
    node = find_node(nodes, id)
    rows = [f"{name:<15}{value}" for name, value in _details(node, now).items() if value]
    earlier = _earlier(node, {other.id: other for other in nodes})
    history = [f"  {old.updated:%Y-%m-%d}  {old.id}: {gloss(old, 100)}" for old in earlier]
    parts = [
        node.text,
        "\n".join(rows),
        "\n".join(["Earlier versions", *history]) if history else "",
    ]
    data = summary(node) | {"freshness": round(freshness(node, now), 3)}
    return Report("\n\n".join(filter(None, parts)), data)


def _row(node: Node, width: int) -> str:
    marks = (
        "" if node.is_active else node.status,
        "" if node.is_approved else f"{node.origin}, unverified",
        "rule" if node.is_invariant and node.category != "invariants" else "",
        node.project,
    )
    notes = f"  ({'; '.join(filter(None, marks))})" if any(marks) else ""
    return f"  {node.id:<{width}}  {shorten(node.title, 80)}{notes}"


def _details(node: Node, now: datetime) -> dict[str, str]:
    scope = [f"{part} {value}" for part, value in node.scope._asdict().items() if value]
    return {
        "id": node.id,
        "file": str(node.path),
        "status": node.status,
        "origin": f"{node.origin}, {'verified' if node.is_approved else 'unverified'}",
        "scope": ", ".join(scope) or "global",
        "priority": node.priority + (", immutable" if node.immutable else ""),
        "updated": f"{node.updated:%Y-%m-%d}, freshness {freshness(node, now):.2f}",
        "tags": ", ".join(node.tags),
        "sources": ", ".join(node.sources),
        "superseded by": node.superseded_by,
        "contradicts": ", ".join(node.contradicts),
    }


def _earlier(node: Node, nodes: dict[str, Node]) -> list[Node]:
    chain, seen = [node], {node.id}
    for later in chain:
        found = [nodes[id] for id in later.supersedes if id in nodes and id not in seen]
        seen.update(old.id for old in found)
        chain += found
    return chain[1:]


def check_vault(workspace: Workspace) -> Report:
    nodes, broken = Vault(workspace).contents()
    conflicts = find_conflicts(workspace, nodes)
    faults = [
        f"{one.new.id} contradicts {one.old.id} ({one.reason}); edit one, or let `dream` settle it"
        for one in conflicts
    ]
    data = {
        "nodes": len(nodes),
        "broken": broken,
        "conflicts": [{"ids": [one.new.id, one.old.id], "reason": one.reason} for one in conflicts],
    }
    text = (
        f"{counted(len(nodes), 'node')}, {counted(len(broken), 'broken file')}, "
        f"{counted(len(conflicts), 'conflict')} among the nodes in force."
    )
    return Report(text, data, broken + faults)


def verify_node(workspace: Workspace, id: str, seen: str | None = None) -> Report:
    """A draft takes effect, unless it loses a conflict even with the user's approval."""
    with changing_vault(workspace) as transaction:
        node = transaction.find(id)
        if seen is not None:
            require_version(node.text, seen)
        if node.status not in ("active", "draft"):
            raise Failure(f"{node.id} is {node.status}; `remember` its text to bring it back")
        node = transaction.change(node.id, verified=True, updated=workspace.now())
        outcome = transaction.reconsider(node, () if node.is_active else node.supersedes)
    return report_outcome(f"Verified {node.id}", outcome)


def open_in_editor(workspace: Workspace, id: str) -> Report:
    vault = Vault(workspace)
    before = vault.get(id)
    saved = before.path.read_bytes()
    if not workspace.dry_run:
        _open_editor(workspace, before.path)
    if before.path.read_bytes() == saved:
        return Report(f"{before.path} is unchanged.", {"id": before.id, "path": str(before.path)})
    id = vault.read(str(before.path.relative_to(vault.folder))).id  # names the line if it broke
    with changing_vault(workspace) as changed:
        new = replace(changed.nodes[id], updated=workspace.now())
        return report_outcome(f"Saved {id}", edit_node(changed, changed.nodes[id], new, by="user"))


def _open_editor(workspace: Workspace, path: Path) -> None:
    """Not through `run_program`, because an editor needs the terminal and has no time limit."""
    editor = workspace.variables.get("VISUAL") or workspace.variables.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise BadUsage(f"there is no terminal for an editor; set $EDITOR, or change {path}")
    try:
        subprocess.run([*shlex.split(editor or "vi"), path], check=False)
    except (OSError, ValueError) as error:
        raise Failure(f"could not start the editor ({explain(error)}); check $EDITOR") from None


def text_version(text: str) -> str:
    return digest(text)


def require_version(text: str, seen: str) -> None:
    if text_version(text) != seen:
        raise ChangedMeanwhile("it has changed since you opened it, so nothing was saved")


def revise_node(workspace: Workspace, id: str, body: str, title: str, seen: str) -> Report:
    """Save what the user typed into a form. Without a title, the body's first line serves."""
    with changing_vault(workspace) as vault:
        old, now = vault.find(id), workspace.now()
        # Under the write lock, since somebody with an editor does not wait for the vault's.
        vault.plan.require(lambda: require_version(Vault(workspace).get(old.id).text, seen))
        require_all_shown(split(read_text(old.path)).body, old.path)
        typed = cleaned(replace(old, body=body, title=title), now)
        require_words(workspace, body, typed.body)
        new = replace(old, body=typed.body, title=typed.title, updated=now)
        return report_outcome(f"Saved {old.id}", edit_node(vault, old, new, by="user"))


def require_all_shown(written: str, path: Path) -> None:
    if storable(written) != written:
        raise Failure(f"it holds a secret or private text that saving would drop; edit {path}")


def require_words(workspace: Workspace, typed: str, stored: str) -> None:
    if not stored:
        raise BadUsage("text is empty, or all of it is <private>; to remove a memory, forget it")
    if stored.count(REDACTED) > typed.count(REDACTED):
        workspace.warn("the text held what looks like a secret, which was left out")
