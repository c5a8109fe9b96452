"""Lists proposals, and carries out what the user decides."""

from collections.abc import Sequence

from total_recall.core.errors import BadUsage, ChangedMeanwhile
from total_recall.core.text.display import counted, one_line
from total_recall.core.text.encoding import read_text
from total_recall.core.text.markers import as_outside
from total_recall.core.text.spelling import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.core.workspace.report import Report
from total_recall.memory.dream.memory import Memory
from total_recall.memory.dream.promotion import Promotion
from total_recall.store import dream_files
from total_recall.store.admission.admit import Outcome, admit, admitting
from total_recall.store.admission.corrections import category_for, require_version
from total_recall.store.admission.drafts import let_in, quoted_node, turn_down, waiting_drafts
from total_recall.store.proposals import Proposal
from total_recall.store.vault.node import Node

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
    return [*_promotion(workspace).waiting, *waiting_drafts(workspace)]


def list_proposals(workspace: Workspace) -> Report:
    proposals, drafts = _promotion(workspace).waiting, waiting_drafts(workspace)
    if not proposals and not drafts:
        return Report("No proposals are waiting.", [])
    closing = (
        f"{counted(len(proposals) + len(drafts), 'proposal')}. "
        "Answer with `total-recall review approve ID…` or `total-recall review reject ID…`."
    )
    text = "\n\n".join([*map(_describe, proposals), *map(quoted_node, drafts), closing])
    records = [_record(workspace, one) for one in (*proposals, *map(_as_proposal, drafts))]
    return Report(text, records)


def approve(workspace: Workspace, names: Sequence[str], seen: str | None = None) -> Report:
    """`seen` is the version of the one proposal that a page showed."""
    with workspace.lock("consolidation"), admitting(workspace) as plan:
        proposals, drafts = _chosen(workspace, names, seen)
        outcomes = {draft.id: let_in(workspace, plan, draft) for draft in drafts}
        for proposal in proposals:
            outcomes[proposal.id] = admit(workspace, plan, _node(proposal))
            plan.write(proposal.path.with_suffix(dream_files.APPROVED), read_text(proposal.path))
            plan.delete(proposal.path)
    lines = (f"{id} {_told(outcome)}." for id, outcome in outcomes.items())
    records = [
        {"id": id, "action": one.action, "node": one.node.id} for id, one in outcomes.items()
    ]
    return Report("\n".join(lines), records)


def reject(workspace: Workspace, names: Sequence[str], seen: str | None = None) -> Report:
    with workspace.lock("consolidation"), admitting(workspace) as plan:
        proposals, drafts = _chosen(workspace, names, seen)
        for draft in drafts:
            turn_down(workspace, plan, draft)
        for proposal in proposals:
            plan.append(dream_files.rejections(workspace.paths), f"{proposal.id}\n")
            plan.delete(proposal.path)
    ids = [proposal.id for proposal in proposals] + [draft.id for draft in drafts]
    lines = (f"{id} is rejected, and will not be proposed again." for id in ids)
    return Report("\n".join(lines), [{"id": id} for id in ids])


def _promotion(workspace: Workspace) -> Promotion:
    paths = workspace.paths
    return Promotion(workspace, Memory(paths, workspace.today(), read_text(paths.observations)))


def _chosen(
    workspace: Workspace, names: Sequence[str], seen: str | None
) -> tuple[list[Proposal], list[Node]]:
    """Oldest first, so that of two that conflict the later one prevails."""
    promotion, drafts = _promotion(workspace), waiting_drafts(workspace)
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


def _describe(proposal: Proposal) -> str:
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
