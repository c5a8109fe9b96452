"""What the user stores in person, and what they are told about it."""

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.redact import REDACTED
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.store.admission.admit import Outcome, admit, admitting
from total_recall.store.vault.node import Node
from total_recall.store.vault.views import gloss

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
    return report_outcome(f"{verb} {kind}{node.id}{place}", outcome)


def report_outcome(opening: str, outcome: Outcome) -> Report:
    node, rivals = outcome.node, outcome.rivals
    lines = [f"{opening}." if node.is_active else f"{opening}, but it is not in force."]
    lines += [f"{_FATES[rival.status]} {rival.id}: {gloss(rival, 100)}" for rival in rivals]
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
