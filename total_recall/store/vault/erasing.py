"""Takes nodes out of the vault without a trace. An id is made of a node's words, so it goes too."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from total_recall.core.errors import Failure
from total_recall.core.text.sameness import normal_form
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.facts_file import FactsFile, fact_of
from total_recall.store.vault.inbox import Inbox
from total_recall.store.vault.node import Node, without_wikilinks
from total_recall.store.vault.reading import InvalidNode
from total_recall.store.vault.store import Vault
from total_recall.store.vault.writing import change_node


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
