"""Takes nodes out of the vault and out of team files. An id is made of words, so it goes too."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import strings
from total_recall.core.text.words import normal_form
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_json, to_jsonl
from total_recall.store.kinds.kind import Item
from total_recall.store.messages import Archive
from total_recall.store.team_files import KNOWN_TEAM_FILES
from total_recall.store.vault.conflicts import Inbox
from total_recall.store.vault.learned import FactsFile, fact_of
from total_recall.store.vault.node import Node, without_wikilinks
from total_recall.store.vault.node_file import InvalidNode, change_node
from total_recall.store.vault.store import Vault

# The key of a node's front matter that holds its id in a team file.
SHARED_AS = "x_shared_as"


def erase_nodes(workspace: Workspace, plan: Plan, ids: Collection[str]) -> None:
    """Their files, all links to them, their conflict files and the views that show them.

    Hold the "vault" lock. What an erased node had superseded stays superseded.
    """
    gone = frozenset(ids)
    if not gone:
        return
    vault = Vault(workspace)
    nodes = vault.contents().nodes  # a warning would put file names into the log
    for node in [*nodes, *_copies(vault, nodes)]:
        if node.id in gone:
            plan.delete(node.path)
        else:
            _unlink(plan, node, gone)
    erase_mentions(workspace, plan, gone)


def erase_mentions(workspace: Workspace, plan: Plan, ids: Collection[str]) -> None:
    """Delete the conflict files and learned facts of nodes that are erased."""
    if not ids:
        return
    _drop_facts(workspace, plan, [n for n in Vault(workspace).contents().nodes if n.id in ids])
    for case in Inbox(workspace).cases.values():
        if not case.pair.isdisjoint(ids):
            plan.delete(case.path)


def _drop_facts(workspace: Workspace, plan: Plan, nodes: list[Node]) -> None:
    texts = {normal_form(node.body) for node in nodes}

    def is_gone(row: object) -> bool:
        return bool(fact_of(row)) and normal_form(fact_of(row)) in texts

    facts = FactsFile(workspace)
    try:
        if any(map(is_gone, facts.rows())):
            facts.edit(plan, lambda rows: [row for row in rows if not is_gone(row)])
    except Failure as error:
        workspace.warn(str(error))


def _copies(vault: Vault, nodes: list[Node]) -> list[Node]:
    """Files that are passed over because another has their slug."""
    known = {node.path for node in nodes}
    copies = []
    for name in vault.files():
        if vault.folder / name not in known:
            with suppress(InvalidNode):
                copies.append(vault.read(name))
    return copies


def _unlink(plan: Plan, node: Node, gone: frozenset[str]) -> None:
    links = {
        key: tuple(id for id in getattr(node, key) if id not in gone)
        for key in ("supersedes", "contradicts", "related", "sources")
    }
    successor = "" if node.superseded_by in gone else node.superseded_by
    change_node(plan, node, superseded_by=successor, **links)
    if "[[" in node.body:
        plan.edit(node.path, partial(without_wikilinks, gone))


def shared_id(node: Node) -> str:
    return str(node.front_matter.get(SHARED_AS) or "")


def withdrawal(id: str) -> Record:
    return {"kind": "withdrawn", "id": id}


def team_items(workspace: Workspace) -> Iterator[Item]:
    """The rows that no node here stands for. The others go with their nodes."""
    known = set(map(shared_id, Vault(workspace).contents().nodes))
    for path in _team_files(workspace):
        with suppress(OSError, Failure):  # `withdraw_from_teams` names it
            for row in _nodes_in(path):
                if str(row.get("id")) not in known:
                    text = "\n".join(strings([row.get("title"), row.get("body")]))
                    yield Item(str(row.get("id")), "shared node", text, origin="external")


def withdraw_from_teams(
    workspace: Workspace, plan: Plan, nodes: Collection[str], rows: Collection[str]
) -> list[str]:
    """Returns a message for each file that cannot be changed."""
    stored = Vault(workspace).contents().nodes
    gone = {*rows, *(shared_id(node) for node in stored if node.id in nodes)} - {""}
    problems = []
    for path in _team_files(workspace):
        try:
            if any(str(row.get("id")) in gone for row in _nodes_in(path)):
                require_writable(path)
                plan.edit(path, partial(_withdrawn, gone))
        except (OSError, Failure) as error:
            problems.append(f"{path} may still hold the text: {error}")
    # Another branch or checkout may have the old file.
    Archive(workspace).keep_out(plan, gone)
    return problems


def _team_files(workspace: Workspace) -> list[Path]:
    return list(map(Path, read_json(workspace.paths.state / KNOWN_TEAM_FILES)))


def _nodes_in(path: Path) -> list[Record]:
    rows = filter(None, map(parse_record, read_text(path).split("\n")))
    return [row for row in rows if row.get("kind") == "node"]


def _withdrawn(ids: Collection[str], text: str) -> str:
    def after(line: str) -> str:
        id = str((parse_record(line) or {}).get("id"))
        return to_jsonl([withdrawal(id)]) if id in ids else f"{line}\n"

    return "".join(dict.fromkeys(after(line) for line in text.split("\n") if line))
