"""Research that was too unsure to be admitted, and waits in the vault as a draft for `review`."""

from total_recall.core.text.display import one_line
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.admission.admit import Outcome, reconsider, transaction_for
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault

RESEARCH_TAG = "research"


def waiting_drafts(workspace: Workspace) -> list[Node]:
    """One that contradicts something waits for `resolve` instead."""
    drafts = (node for node in Vault(workspace).nodes() if node.status == "draft")
    return [
        node
        for node in drafts
        if RESEARCH_TAG in node.tags and not node.contradicts and not node.is_approved
    ]


def let_in(workspace: Workspace, plan: Plan, draft: Node) -> Outcome:
    """It stays outside text: to keep a page's words is not to have said them."""
    return reconsider(transaction_for(workspace, plan), plan, draft)


def turn_down(workspace: Workspace, plan: Plan, draft: Node) -> None:
    transaction_for(workspace, plan).retire(plan, draft.id, status="deprecated")


def quoted_node(node: Node) -> str:
    standing = {"active": "in force", "draft": "waiting"}.get(node.status, node.status)
    heading = f"{node.id}  {standing}, confidence {node.confidence:g}, outside text:"
    lines = (f"  | {one_line(line)}".rstrip() for line in node.text.split("\n"))
    return "\n".join([heading, *lines])
