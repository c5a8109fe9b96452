"""What waits for the user: proposals, drafts from research, and conflicts between nodes."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

from total_recall.core.errors import BadUsage, ChangedMeanwhile, Failure, naming
from total_recall.core.text.display import as_outside, counted, digest, one_line
from total_recall.core.text.encoding import read_text
from total_recall.core.text.redact import storable
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.records import Record
from total_recall.memory.consolidate.history import Memory
from total_recall.memory.consolidate.promotion import Promotion
from total_recall.ops.caller import Caller, Visible, require_changeable
from total_recall.ops.nodes import require_version
from total_recall.ops.notes import reject_proposal
from total_recall.store.proposals import APPROVED, Proposal, quoted_node, research_drafts
from total_recall.store.vault.admission import Outcome, VaultTransaction, changing_vault
from total_recall.store.vault.conflicts import BOTH_HOLD, Case, Inbox, is_undecided
from total_recall.store.vault.node import Node, Scope, category_for, gloss, summary
from total_recall.store.vault.store import Vault

_OUTCOMES = {
    "added": "is now the node {node}",
    "merged": "was merged into the node {node}",
    "quarantined": "conflicts with {rivals}, and waits as {node} for `total-recall resolve`",
    "outranked": "is not in force, because {rivals} outranks it; it is kept as {node}",
    "rejected": "was not stored, because you rejected its content with `forget --reject`",
    "empty": "was not stored, because all of its text is private",
}


def waiting_proposals(workspace: Workspace) -> list[Proposal | Node]:
    """The nodes are drafts from research."""
    return [*_promotion(workspace).waiting, *research_drafts(workspace)]


def list_proposals(workspace: Workspace) -> Report:
    proposals, drafts = _promotion(workspace).waiting, research_drafts(workspace)
    if not proposals and not drafts:
        return Report("No proposals are waiting.", [])
    closing = (
        f"{counted(len(proposals) + len(drafts), 'proposal')}. "
        "Answer with `total-recall review approve ID…` or `total-recall review reject ID…`."
    )
    text = "\n\n".join([*map(_describe_proposal, proposals), *map(quoted_node, drafts), closing])
    records = [_record(workspace, one) for one in (*proposals, *map(_as_proposal, drafts))]
    return Report(text, records)


def approve(workspace: Workspace, names: Sequence[str], seen: str | None = None) -> Report:
    """`seen` is the version of the one proposal that a page showed."""
    with workspace.lock("consolidation"), changing_vault(workspace) as vault:
        proposals, drafts = _chosen_proposals(workspace, names, seen)
        # A draft stays outside text: to keep a page's words is not to have said them.
        outcomes = {draft.id: vault.reconsider(draft) for draft in drafts}
        for proposal in proposals:
            outcomes[proposal.id] = vault.admit(_node(proposal))
            vault.plan.write(proposal.path.with_suffix(APPROVED), read_text(proposal.path))
            vault.plan.delete(proposal.path)
    lines = (f"{id} {_told(outcome)}." for id, outcome in outcomes.items())
    records = [
        {"id": id, "action": one.action, "node": one.node.id} for id, one in outcomes.items()
    ]
    return Report("\n".join(lines), records)


def reject(workspace: Workspace, names: Sequence[str], seen: str | None = None) -> Report:
    with workspace.lock("consolidation"), changing_vault(workspace) as vault:
        proposals, drafts = _chosen_proposals(workspace, names, seen)
        for draft in drafts:
            vault.retire(draft.id)
        for proposal in proposals:
            reject_proposal(workspace, vault.plan, proposal)
            vault.plan.delete(proposal.path)
    ids = [proposal.id for proposal in proposals] + [draft.id for draft in drafts]
    lines = (f"{id} is rejected, and will be neither told nor proposed again." for id in ids)
    return Report("\n".join(lines), [{"id": id} for id in ids])


def _promotion(workspace: Workspace) -> Promotion:
    paths = workspace.paths
    return Promotion(workspace, Memory(paths, workspace.today(), read_text(paths.observations)))


def _chosen_proposals(
    workspace: Workspace, names: Sequence[str], seen: str | None
) -> tuple[list[Proposal], list[Node]]:
    """Oldest first, so that of two that conflict the later one prevails."""
    promotion, drafts = _promotion(workspace), research_drafts(workspace)
    if seen is not None:
        _require_unchanged([*promotion.waiting, *drafts], names[0], seen)
    waiting = [*promotion.waiting, *map(_as_proposal, drafts)]
    for name in names:
        if any(_is_called(proposal, name) for proposal in waiting):
            continue
        if any(_is_called(proposal, name) for proposal in promotion.withdrawn):
            raise BadUsage(
                f"{name} is withdrawn: it was replaced since, or is in the vault already"
            )
        ids = [proposal.id for proposal in waiting]
        hint = suggestion(name, ids) or "; `total-recall review` lists them"
        raise BadUsage(f"no proposal {name!r} is waiting{hint}")
    named = {one.id for one in waiting if any(_is_called(one, name) for name in names)}
    proposals = [one for one in promotion.waiting if one.id in named]
    return proposals, [draft for draft in drafts if draft.id in named]


def _require_unchanged(waiting: list[Proposal | Node], id: str, seen: str) -> None:
    shown = next((one for one in waiting if one.id == id), None)
    if shown is None:
        raise ChangedMeanwhile("id: that proposal has been answered or withdrawn already")
    require_version(shown.text, seen)


def _as_proposal(draft: Node) -> Proposal:
    """Only for showing and naming: an approved proposal becomes the user's own words."""
    return Proposal(
        id=draft.id,
        type="research",
        text=as_outside(one_line(draft.text)),
        project=draft.project,
        confidence="low",
        summary="",
        notes=(),
        messages=draft.sources,
        evidence=(),
        path=draft.path,
    )


def _is_called(proposal: Proposal, name: str) -> bool:
    """The shell version went by file names."""
    bare = name.strip().lower().rpartition("/")[2].removesuffix(".md")
    return bare in (proposal.id, proposal.path.stem.lower())


def _node(proposal: Proposal) -> Node:
    return Node(
        body=proposal.text,
        origin="user",
        verified=True,
        category=category_for(proposal.type),
        project=proposal.project,
        importance=5 if proposal.type == "rule" else 3,
        sources=(*proposal.notes, *proposal.messages),
    )


def _told(outcome: Outcome) -> str:
    rivals = ", ".join(node.id for node in outcome.rivals)
    told = _OUTCOMES[outcome.action].format(node=outcome.node.id, rivals=rivals)
    replaced = ", ".join(node.id for node in outcome.rivals if node.status == "superseded")
    return f"{told}, which replaces {replaced}" if replaced else told


def _describe_proposal(proposal: Proposal) -> str:
    place = f"in {proposal.project}" if proposal.project else "everywhere"
    heading = one_line(f"{proposal.type}, {place}, {proposal.confidence} confidence")
    return "\n".join(
        [
            f"{proposal.id}  {heading}",
            *(f"  {one_line(line)}" for line in proposal.text.split("\n")),
            *(f"    {one_line(line)}" for line in (proposal.summary, *proposal.evidence) if line),
        ]
    )


def _record(workspace: Workspace, proposal: Proposal) -> Record:
    return {
        "id": proposal.id,
        "type": proposal.type,
        "text": proposal.text,
        "project": proposal.project,
        "confidence": proposal.confidence,
        "evidence": proposal.evidence,
        "sources": [*proposal.notes, *proposal.messages],
        "path": workspace.paths.show(proposal.path),
    }


class Dispute(NamedTuple):
    case: Case
    # The new node, then the existing one. A side is missing if it has been deleted or retired.
    sides: tuple[Node, ...]

    def has(self, id: str) -> bool:
        return any(side.id == id for side in self.sides)


def disputes(inbox: Inbox, nodes: Mapping[str, Node]) -> list[Dispute]:
    """The pending conflicts that still need the user's choice."""
    found = []
    for case in inbox.pending():
        sides = (nodes.get(id) for id in (case.new_id, case.existing_id))
        standing = tuple(side for side in sides if side and side.status in ("active", "draft"))
        if is_undecided(standing):
            found.append(Dispute(case, standing))
    return found


def open_disputes(workspace: Workspace) -> list[Dispute]:
    return disputes(Inbox(workspace), {node.id: node for node in Vault(workspace).nodes()})


def list_disputes(workspace: Workspace) -> Report:
    found = open_disputes(workspace)
    if not found:
        return Report("No conflicts.", [])
    closing = (
        f"{counted(len(found), 'conflict')}. Name the node that wins: "
        "`total-recall resolve --keep ID`. Give --keep twice if both hold."
    )
    data = [
        {"id": case.path.stem, "reason": case.reason, "nodes": list(map(summary, sides))}
        for case, sides in found
    ]
    return Report("\n\n".join([*map(_describe, found), closing]), data)


def resolve(
    workspace: Workspace,
    ids: Sequence[str],
    *,
    supersede: bool,
    seen: str | None = None,
) -> Report:
    """The named nodes win their conflicts.

    `seen` is what `version_of_choice` gave when the choice was offered.
    """
    with changing_vault(workspace) as vault:
        pending = disputes(vault.inbox, vault.nodes)
        if seen is not None and seen != version_of_choice(pending, ids):
            raise ChangedMeanwhile("that conflict has been settled or has changed; look again")
        winners = [vault.find(id).id for id in ids]
        if settled := [id for id in winners if not any(one.has(id) for one in pending)]:
            raise BadUsage(f"{settled[0]} is in no conflict; `total-recall resolve` lists them")
        chosen = _settled_by(pending, winners)
        losers = [loser for one in chosen for loser in _decide(vault, one, winners, supersede)]
        lines = [line for id in winners for line in _put_in_force(vault, id)]
        nodes = vault.nodes
    fate = "superseded" if supersede else "deprecated"
    lines += [f"{id} is {fate}." for id in losers]
    rules = {id for id, node in nodes.items() if node.priority == "absolute"}
    if rules & set(losers) and not rules & set(winners):
        lines.append(
            "The rule has ended, and none takes its place. `remember --rule` makes a new one."
        )
    return Report("\n".join(lines), {"kept": winners, fate: losers})


def version_of_choice(pending: list[Dispute], winners: Sequence[str]) -> str:
    """It changes with any of the conflicts that keeping these nodes would settle."""
    settled = _settled_by(pending, winners)
    texts = (side.text for one in settled for side in one.sides)
    return digest(*(one.case.path.name for one in settled), *texts)


def _settled_by(pending: list[Dispute], winners: Sequence[str]) -> list[Dispute]:
    # Two nodes that are named together are judged only against each other.
    shared = [one for one in pending if sum(map(one.has, set(winners))) == 2]
    paired = {side.id for one in shared for side in one.sides}
    alone = [id for id in winners if id not in paired]
    return [one for one in pending if one in shared or any(map(one.has, alone))]


def _decide(
    vault: VaultTransaction, dispute: Dispute, winners: list[str], supersede: bool
) -> list[str]:
    winner = next(id for id in winners if dispute.has(id))
    losers = [side.id for side in dispute.sides if side.id not in winners]
    for loser in losers:
        if supersede:
            vault.supersede(loser, winner)
        else:
            vault.retire(loser, status="deprecated")
    for side in (vault.nodes[side.id] for side in dispute.sides):
        if side.is_active:
            vault.change(side.id, contradicts=tuple(filterfalse(dispute.has, side.contradicts)))
    resolution = f"{'supersede' if supersede else 'keep'} {winner}"
    vault.close_case(dispute.case, BOTH_HOLD if dispute.case.pair <= {*winners} else resolution)
    return losers


def _put_in_force(vault: VaultTransaction, id: str) -> list[str]:
    """The vault may have changed while the node waited."""
    node = vault.nodes[id]
    if node.is_active:
        return [f"{id} stays in force."]
    _, node, rivals = vault.reconsider(node)
    if node.is_active:
        return [f"{id} is in force.", *(f"{rival.id} is {rival.status}." for rival in rivals)]
    names = ", ".join(rival.id for rival in rivals)
    return [
        f"{id} is not in force, because it also contradicts {names}; see `total-recall resolve`."
    ]


def _describe(dispute: Dispute) -> str:
    lines = [f"{dispute.case.path.stem}: {dispute.case.reason}"]
    for node in dispute.sides:
        state = "in force" if node.is_active else "waiting"
        lines += [
            f"  {node.id} ({state}; {node.origin}, {node.updated:%Y-%m-%d})",
            f"      {gloss(node, 200)}",
        ]
    if len(dispute.sides) == 1:
        lines.append("  The other node is no longer in force.")
    return "\n".join(lines)


def resolve_as_agent(
    caller: Caller, scope: Scope, winner_id: str, loser_id: str, reason: str
) -> Report:
    """Let one node replace another, where nothing that the user approved is at stake."""
    with changing_vault(caller.workspace) as vault:
        visible = Visible(vault.nodes.values(), scope)
        with naming("winner"):
            winner = visible.get(winner_id)
        with naming("loser"):
            loser = visible.get(loser_id)
            require_changeable(loser)
        _require_agents_choice(vault, winner, loser)
        vault.yield_to(loser.id, winner.id)
        vault.change(loser.id, supersedes=tuple(id for id in loser.supersedes if id != winner.id))
        vault.mark(loser.id, {"x_superseded_because": storable(reason)} if reason else {})
        for case in vault.inbox.pending():
            if case.pair == {winner.id, loser.id}:
                vault.close_case(case, f"supersede {winner.id}")
        if not winner.is_active:
            winner = vault.change(winner.id, superseded_by="", updated=caller.workspace.now())
            _, winner, rivals = vault.reconsider(winner)
            if not winner.is_active:  # raising drops the plan, so the loser stays
                names = ", ".join(rival.id for rival in rivals)
                raise Failure(
                    f"winner: {winner.id} conflicts with {names} too; nothing was changed"
                )
    data = {"winner": winner.id, "loser": loser.id}
    return Report(f"{winner.id} is in force, and {loser.id} is stale.", data)


def _require_agents_choice(vault: VaultTransaction, winner: Node, loser: Node) -> None:
    if winner.id == loser.id:
        raise BadUsage("winner and loser are the same node")
    rivals = (vault.nodes.get(id) for id in winner.contradicts)
    at_stake = [loser] if winner.is_active else [loser, winner, *filter(None, rivals)]
    if any(node.is_approved for node in at_stake):
        raise Failure(
            "this is about something that the user wrote or approved, and nothing was changed. "
            "They can run `total-recall resolve`, or `total-recall remember` what holds now"
        )
    if not (winner.is_active or loser.id in (winner.superseded_by, *winner.contradicts)):
        raise Failure(f"winner: {winner.id} is not in force, and not because of {loser.id}")
    if winner.project not in ("", loser.project) or winner.scope.audience - loser.scope.audience:
        raise Failure(f"winner: {winner.id} does not hold everywhere that {loser.id} does")
