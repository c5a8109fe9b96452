"""What the user stores and approves in person."""

from total_recall.admission.admit import Outcome, admit, admitting, desk_for, reconsider
from total_recall.errors import BadUsage, Failure
from total_recall.text.display import one_line, shorten
from total_recall.text.redact import REDACTED
from total_recall.vault.node import Node
from total_recall.vault.store import find_node
from total_recall.workspace.home import Workspace
from total_recall.workspace.report import Report

_FATES = {
    "superseded": "It replaces",
    "draft": "Until you run `total-recall resolve`, it sets aside",
    "active": "It contradicts",
}


def remember(workspace: Workspace, candidate: Node, *, force: bool) -> Report:
    with admitting(workspace) as plan:
        outcome = admit(workspace, plan, candidate, force=force)
    if outcome.action == "empty":
        raise BadUsage("there is nothing to remember: the text is empty, or all of it is <private>")
    if outcome.action == "rejected":
        raise Failure("you rejected this with `forget --reject`; add --force to store it anyway")
    if outcome.node.body.count(REDACTED) > candidate.body.count(REDACTED):
        workspace.warn("the text held what looks like a secret, which was left out")
    node = outcome.node
    kind = "the rule " if node.priority == "absolute" else ""
    place = f" for {node.project}" if node.project else ""
    verb = "Already known as" if outcome.action == "merged" else "Remembered"
    return _report(f"{verb} {kind}{node.id}{place}", outcome)


def verify(workspace: Workspace, id: str) -> Report:
    """A draft takes effect, unless it loses a conflict even with the user's approval."""
    with admitting(workspace) as plan:
        desk = desk_for(workspace, plan)
        node = find_node(desk.shelf.nodes.values(), id)
        if node.status not in ("active", "draft"):
            raise Failure(f"{node.id} is {node.status}; `remember` its text to bring it back")
        node = desk.change(plan, node.id, verified=True, updated=workspace.now())
        outcome = reconsider(desk, plan, node)
    return _report(f"Verified {node.id}", outcome)


def _report(opening: str, outcome: Outcome) -> Report:
    node, rivals = outcome.node, outcome.rivals
    lines = [f"{opening}." if node.is_active else f"{opening}, but it is not in force."]
    lines += [
        f"{_FATES[rival.status]} {rival.id}: {shorten(one_line(rival.text), 100)}"
        for rival in rivals
    ]
    if node.status == "draft" and rivals:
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
