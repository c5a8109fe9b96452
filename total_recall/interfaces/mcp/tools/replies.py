"""How nodes and their fates are put to an agent."""

from total_recall.core.workspace.report import Report
from total_recall.ops.caller import trust_state
from total_recall.store.admission.admit import Outcome
from total_recall.store.vault.node import Node, gloss

_FATES = {"superseded": "It replaces", "draft": "It sets aside", "active": "It conflicts with"}


def told(outcome: Outcome, verb: str = "Stored") -> Report:
    verb = "Already known as" if outcome.action == "merged" else verb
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
