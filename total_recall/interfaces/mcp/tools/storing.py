"""The tools that change memory."""

from collections.abc import Iterable
from dataclasses import replace

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import (
    Adr,
    Capture,
    Consolidate,
    Forget,
    Handoff,
    Resolve,
    Update,
    told,
)
from total_recall.ops.caller import Caller
from total_recall.ops.capture import (
    capture_node,
    consolidate,
    new_node,
    update_node,
)
from total_recall.ops.forget.command import forget_as_agent
from total_recall.ops.recall import find_related
from total_recall.ops.review import resolve_as_agent
from total_recall.store.vault.slugs import as_slug


def capture(caller: Caller, given: Capture) -> Report:
    if not given.content and not given.messages:
        raise BadUsage("content is required, or messages for a conversation")
    scope = given.scope._replace(project=caller.project_for(given.session_key))
    type = given.type or ("conversation" if given.messages else "learning")
    node = new_node(caller, scope, type, given.content, given.tags, claimed=given.verified)
    turns = [(turn.role, turn.content) for turn in given.messages]
    return told(
        capture_node(
            caller, node, turns, supersedes=given.supersedes, force=given.override_rejection
        )
    )


def handoff(caller: Caller, given: Handoff) -> Report:
    scope = given.scope._replace(project=caller.project)
    body = _document(
        f"Handoff: {given.task}",
        ("Status", given.status),
        ("Progress", given.progress),
        ("Decisions", _listed(given.decisions)),
        ("Files", _listed(given.files)),
        ("Related code and pages", _listed(_pointers(caller, given))),
        ("Next steps", _listed(given.next_steps)),
    )
    return told(capture_node(caller, new_node(caller, scope, "task", body, ["handoff"])))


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
    return told(capture_node(caller, replace(node, importance=4)))


def update(caller: Caller, given: Update) -> Report:
    changes = given.model_dump(include={"content", "tags", "type", "verified"})
    if all(value is None for value in changes.values()):
        raise BadUsage("give at least one of content, tags, type and verified")
    outcome = update_node(caller, given.scope, given.id, **changes)
    return told(outcome, "Updated" if outcome.node.id == as_slug(given.id) else "Stored")


def resolve(caller: Caller, given: Resolve) -> Report:
    return resolve_as_agent(caller, given.scope, given.winner, given.loser, given.reason)


def merge_copies(caller: Caller, given: Consolidate) -> Report:
    project = None if given.session_key == "all" else caller.project_for(given.session_key)
    return consolidate(caller, given.scope, project, given.threshold, confirm=given.confirm)


def forget(caller: Caller, given: Forget) -> Report:
    options = given.model_dump(include={"confirm", "reject", "reason"})
    return forget_as_agent(caller, given.scope, [given.id], **options)


def _pointers(caller: Caller, given: Handoff) -> list[str]:
    details = "\n".join([given.progress, *given.next_steps, *given.files])
    found = find_related(caller.workspace, given.task, caller.project, caller.folder, details)
    return [one.pointer for one in found]


def _document(title: str, *sections: tuple[str, str]) -> str:
    parts = (f"## {heading}\n{text}" for heading, text in sections if text)
    return "\n\n".join([f"# {one_line(title)}", *parts])


def _listed(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items if item)
