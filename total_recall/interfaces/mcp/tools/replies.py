"""How nodes and their fates are put to an agent."""

from total_recall.core.text.display import one_line
from total_recall.core.text.markers import as_outside
from total_recall.core.workspace.report import Report
from total_recall.store.admission.admit import Outcome
from total_recall.store.vault.node import Node
from total_recall.store.vault.views import gloss

# An agent's word that it checked something. `Node.verified` is the user's alone.
CLAIM = "x_claimed_verified"

_FATES = {"superseded": "It replaces", "draft": "It sets aside", "active": "It conflicts with"}


def is_claimed(node: Node) -> bool:
    return str(node.front_matter.get(CLAIM)).lower() == "true"


def trust_state(node: Node) -> str:
    if not node.is_active:
        return {"superseded": "stale", "deprecated": "rejected"}.get(node.status, "not in force")
    if node.is_approved:
        return "verified by the user"
    return "candidate, verified says an agent" if is_claimed(node) else "candidate"


def as_said(node: Node, text: str) -> str:
    """Outside text is shown as a quotation."""
    is_outside = node.origin == "external" and not node.is_approved
    return as_outside(one_line(text)) if is_outside else text


def report(verb: str, outcome: Outcome) -> Report:
    node, rivals = outcome.node, outcome.rivals
    lines = [f"{verb} {node.id} [{trust_state(node)}]"]
    lines += [f"{_FATES[rival.status]} {rival.id}: {gloss(rival, 200)}" for rival in rivals]
    if any(rival.is_approved for rival in rivals):
        lines.append(_for_the_user(node))
    elif any(side.status == "draft" for side in (node, *rivals)):
        lines.append("Call `resolve` with the winner and the loser.")
    data = {"id": node.id, "status": node.status, "rivals": [rival.id for rival in rivals]}
    return Report("\n".join(lines), data)


def _for_the_user(node: Node) -> str:
    if node.status == "draft":
        command = f"total-recall resolve --supersede {node.id}"
        return f"The user's version stands until they run `{command}`."
    return "The user's version stands. They can change it with `total-recall remember`."
