"""The tools that change nodes. None of them changes what the user wrote or approved."""

from dataclasses import replace

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.markers import without_context
from total_recall.core.text.storable import storable
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import CAPTURE_TYPES, Resolve, Update
from total_recall.interfaces.mcp.tools.caller import Caller, Visible, audience, require_unprotected
from total_recall.interfaces.mcp.tools.candidates import category_of, cited, new_node, refusal
from total_recall.interfaces.mcp.tools.replies import CLAIM, report
from total_recall.interfaces.mcp.tools.storing import store
from total_recall.store.admission.admit import admitting, reconsider, transaction_for
from total_recall.store.admission.candidates import cleaned
from total_recall.store.admission.rejections import rejected_passages
from total_recall.store.admission.transaction import VaultTransaction
from total_recall.store.vault.node import Node

_UPDATED_FIELDS = ("body", "title", "category", "tags", "sources", "front_matter", "updated")


def update(caller: Caller, given: Update) -> Report:
    if (given.content, given.tags, given.type, given.verified) == (None,) * 4:
        raise BadUsage("give at least one of content, tags, type and verified")
    caller.require_storing()
    workspace = caller.workspace
    with admitting(workspace) as plan:
        transaction = transaction_for(workspace, plan)
        node = Visible(transaction.planned.nodes.values(), given.scope).get(given.id, "id")
        require_unprotected(node, "id")
        if not node.is_active:
            raise Failure(f"id: {node.id} is not in force; `capture` what holds now")
        if node.is_approved:
            return store(workspace, plan, _proposal(caller, node, given))
        new = cleaned(_updated(caller, node, given), workspace.now())
        if not new.body or (
            new.body != node.body and rejected_passages(transaction.tombstones, new)
        ):
            raise refusal(transaction.tombstones, new)
        node = transaction.change(
            plan, node.id, **{name: getattr(new, name) for name in _UPDATED_FIELDS}
        )
        return report("Updated", reconsider(transaction, plan, node))


def resolve(caller: Caller, given: Resolve) -> Report:
    with admitting(caller.workspace) as plan:
        transaction = transaction_for(caller.workspace, plan)
        visible = Visible(transaction.planned.nodes.values(), given.scope)
        winner, loser = visible.get(given.winner, "winner"), visible.get(given.loser, "loser")
        _require_agents_choice(transaction, winner, loser)
        _retire(transaction, plan, loser, winner, given.reason)
        if not winner.is_active:
            winner = transaction.change(
                plan, winner.id, superseded_by="", updated=caller.workspace.now()
            )
            outcome = reconsider(transaction, plan, winner)
            if not outcome.node.is_active:  # raising drops the plan, so the loser stays
                rivals = ", ".join(rival.id for rival in outcome.rivals)
                raise Failure(
                    f"winner: {winner.id} conflicts with {rivals} too; nothing was changed"
                )
    data = {"winner": winner.id, "loser": loser.id}
    return Report(f"{winner.id} is in force, and {loser.id} is stale.", data)


def _updated(caller: Caller, node: Node, given: Update) -> Node:
    types = [given.type] if given.type else [tag for tag in node.tags[:1] if tag in CAPTURE_TYPES]
    others = [tag for tag in node.tags if tag not in CAPTURE_TYPES]
    node = replace(node, tags=(*types, *(others if given.tags is None else given.tags)))
    if given.type:
        node = replace(node, category=category_of(given.type))
    if given.verified is not None:
        node = replace(node, front_matter={**node.front_matter, CLAIM: given.verified})
    if given.content is None:
        return node
    node = replace(node, body=without_context(given.content), title="")
    return cited(caller.workspace, replace(node, updated=caller.workspace.now()), given.scope)


def _proposal(caller: Caller, node: Node, given: Update) -> Node:
    """A node of the agent's own, which waits beside the user's until they choose."""
    if given.content is None:
        raise Failure(
            f"id: {node.id} is the user's, and nothing was changed. "
            f"They can run `total-recall vault edit {node.id}`"
        )
    tags = node.tags if given.tags is None else given.tags
    type, claimed = given.type or "learning", bool(given.verified)
    proposal = new_node(caller, node.scope, type, given.content, tags, claimed=claimed)
    category = proposal.category if given.type else node.category
    return replace(proposal, category=category, supersedes=(node.id,))


def _require_agents_choice(transaction: VaultTransaction, winner: Node, loser: Node) -> None:
    if winner.id == loser.id:
        raise BadUsage("winner and loser are the same node")
    require_unprotected(loser, "loser")
    rivals = (transaction.planned.nodes.get(id) for id in winner.contradicts)
    at_stake = [loser] if winner.is_active else [loser, winner, *filter(None, rivals)]
    if any(node.is_approved for node in at_stake):
        raise Failure(
            "this is about something that the user wrote or approved, and nothing was changed. "
            "They can run `total-recall resolve`, or `total-recall remember` what holds now"
        )
    if not (winner.is_active or loser.id in (winner.superseded_by, *winner.contradicts)):
        raise Failure(f"winner: {winner.id} is not in force, and not because of {loser.id}")
    if winner.project not in ("", loser.project) or audience(winner.scope) - audience(loser.scope):
        raise Failure(f"winner: {winner.id} does not hold everywhere that {loser.id} does")


def _retire(
    transaction: VaultTransaction, plan: Plan, loser: Node, winner: Node, reason: str
) -> None:
    transaction.yield_to(plan, loser.id, winner.id)
    noted = {"x_superseded_because": storable(reason)} if reason else {}
    transaction.change(
        plan,
        loser.id,
        supersedes=tuple(id for id in loser.supersedes if id != winner.id),
        front_matter={**loser.front_matter, **noted},
    )
    for case in transaction.inbox.pending():
        if case.pair == {winner.id, loser.id}:
            transaction.inbox.close(plan, case, f"supersede {winner.id}")
