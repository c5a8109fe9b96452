"""The tools that add a node."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import one_line
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Adr, Capture, Handoff
from total_recall.interfaces.mcp.tools.caller import Caller, Visible, require_unprotected
from total_recall.interfaces.mcp.tools.candidates import cited, new_node, refusal
from total_recall.interfaces.mcp.tools.conversations import as_line, as_messages
from total_recall.interfaces.mcp.tools.replies import CLAIM, report
from total_recall.ops.related import find_related
from total_recall.store.admission.admit import admit, admitting, transaction_for
from total_recall.store.messages.archive import Archive
from total_recall.store.vault.node import Node


def capture(caller: Caller, given: Capture) -> Report:
    if not given.content and not given.messages:
        raise BadUsage("content is required, or messages for a conversation")
    workspace = caller.workspace
    scope = given.scope._replace(project=caller.project_for(given.session_key))
    type = given.type or ("conversation" if given.messages else "learning")
    messages = as_messages(caller, given.messages, scope.project)
    body = "\n\n".join([given.content, *map(as_line, messages)])
    node = new_node(caller, scope, type, body, given.tags, claimed=given.verified)
    node = cited(workspace, node, scope)
    # The archive has no scopes, so a conversation that has one stays in its node.
    archived = [] if any(given.scope) else messages
    node = replace(node, sources=(*node.sources, *(message.id for message in archived)))
    with workspace.lock("archive") if archived else nullcontext(), admitting(workspace) as plan:
        if given.supersedes:
            visible = Visible(transaction_for(workspace, plan).planned.nodes.values(), scope)
            node = _replacing(node, visible.get(given.supersedes, "supersedes"))
        if archived:  # not queued for the observer, since the node says it all
            Archive(workspace).add(plan, archived)
        return store(workspace, plan, node, force=given.override_rejection)


def handoff(caller: Caller, given: Handoff) -> Report:
    workspace, scope = caller.workspace, given.scope._replace(project=caller.project)
    body = _document(
        f"Handoff: {given.task}",
        ("Status", given.status),
        ("Progress", given.progress),
        ("Decisions", _listed(given.decisions)),
        ("Files", _listed(given.files)),
        ("Related code and pages", _listed(_pointers(caller, given))),
        ("Next steps", _listed(given.next_steps)),
    )
    node = new_node(caller, scope, "task", body, ["handoff"])
    with admitting(workspace) as plan:
        earlier = tuple(
            old.id
            for old in transaction_for(workspace, plan).planned.nodes.values()
            if "handoff" in old.tags and old.scope == scope and not old.is_approved
        )
        return store(workspace, plan, replace(node, supersedes=earlier))


def adr(caller: Caller, given: Adr) -> Report:
    scope = given.scope._replace(project=caller.project_for(given.session_key))
    body = _document(
        given.title,
        ("Decision", given.decision),
        ("Context", given.context),
        ("Alternatives", _listed(given.alternatives)),
        ("Consequences", given.consequences),
    )
    node = new_node(caller, scope, "decision", body, ["adr", *given.tags])
    with admitting(caller.workspace) as plan:
        return store(caller.workspace, plan, replace(node, importance=4))


def store(workspace: Workspace, plan: Plan, node: Node, *, force: bool = False) -> Report:
    """Raises if nothing is stored, so that the rest of the plan is dropped too."""
    outcome, transaction = (
        admit(workspace, plan, node, force=force),
        transaction_for(workspace, plan),
    )
    if outcome.action in ("empty", "rejected"):
        raise refusal(transaction.tombstones, outcome.node)
    if outcome.action != "merged":
        return report("Stored", outcome)
    known = outcome.node
    if node.front_matter.get(CLAIM) and not known.is_approved:
        known = transaction.change(plan, known.id, front_matter={**known.front_matter, CLAIM: True})
    return report("Already known as", outcome._replace(node=known))


def _pointers(caller: Caller, given: Handoff) -> list[str]:
    details = "\n".join([given.progress, *given.next_steps, *given.files])
    found = find_related(caller.workspace, given.task, caller.project, caller.folder, details)
    return [one.pointer for one in found]


def _replacing(node: Node, old: Node) -> Node:
    require_unprotected(old, "supersedes")
    if old.scope._replace(project="") != node.scope._replace(project=""):
        raise Failure(f"supersedes: {old.id} has another scope; name just the ids that it has")
    # A new version holds wherever the old one did.
    return replace(node, supersedes=(old.id,), project=old.project)


def _document(title: str, *sections: tuple[str, str]) -> str:
    parts = (f"## {heading}\n{text}" for heading, text in sections if text)
    return "\n\n".join([f"# {one_line(title)}", *parts])


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items if item)
