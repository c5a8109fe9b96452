"""What an agent stores, corrects and merges. None of it changes what the user wrote or approved."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Literal, get_args

from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure, naming
from total_recall.core.text.claims import is_negative
from total_recall.core.text.contradictions import contradiction
from total_recall.core.text.display import counted, digest, without_context
from total_recall.core.text.redact import redact
from total_recall.core.text.values import united
from total_recall.core.text.words import content_words, normal_form
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.core.workspace.records import Record
from total_recall.ops.caller import CLAIM, Caller, Visible, require_changeable
from total_recall.ops.nodes import edit_node, store_node
from total_recall.store.intake import public_text
from total_recall.store.messages import Archive, Message, Role
from total_recall.store.search.index import documents
from total_recall.store.vault.admission import Outcome, VaultTransaction, changing_vault, cleaned
from total_recall.store.vault.conflicts import PlannedVault
from total_recall.store.vault.node import Node, Scope, gloss
from total_recall.store.vault.tombstones import Tombstones

_CITATION = r"(?i) ?\[source: ?([^\[\]\s]+) ?\]"

# The node to keep, then its near-copies.
Group = list[Node]
CaptureType = Literal["decision", "learning", "task", "error", "conversation", "atom"]
CAPTURE_TYPES: tuple[CaptureType, ...] = get_args(CaptureType)


def category_of(type: CaptureType) -> str:
    return {"decision": "decisions", "error": "anti-patterns"}.get(type, "facts")


def new_node(
    caller: Caller,
    scope: Scope,
    type: CaptureType,
    body: str,
    tags: Iterable[str],
    *,
    claimed: bool = False,
) -> Node:
    """The type is kept as the first tag, where a search can filter by it."""
    caller.require_storing()
    source = {"type": "mcp"} | ({"agent": caller.agent} if caller.agent else {})
    return Node(
        body=without_context(body),
        origin="agent",
        category=category_of(type),
        tags=(type, *tags),
        front_matter={"source": source} | ({CLAIM: True} if claimed else {}),
        **scope._asdict(),
    )


def cited(workspace: Workspace, node: Node, asking: Scope) -> Node:
    """Each `[source: ID]` becomes a citation. Outside an atom, the rest are ordinary words."""
    ids = re.findall(_CITATION, node.body)
    found = documents(workspace, ids=ids) if ids else []
    # An id is made of words, so only those who may see the source may see what cites it.
    readers = asking.audience & node.scope.audience
    known = {source.id: source for source in found if readers.issuperset(source.audience)}
    if "atom" in node.tags and (unknown := [id for id in ids if id not in known]):
        with naming("content"):
            raise BadUsage(f"it cites {unknown[0]!r}, but nothing has that id; `recall` shows ids")
    body = re.sub(_CITATION, lambda match: "" if match[1] in known else match[0], node.body)
    # One that only repeats its source is merged into it, and must not cite itself.
    others = (
        id for id in known if id != node.id and normal_form(known[id].text) != normal_form(body)
    )
    return replace(node, body=body, sources=united(node.sources, *others))


def capture_node(
    caller: Caller,
    node: Node,
    turns: Sequence[tuple[Role, str]] = (),
    *,
    supersedes: str = "",
    force: bool = False,
) -> Outcome:
    """Store a `new_node`, with its citations and the conversation that goes with it."""
    workspace, messages = caller.workspace, as_messages(caller, turns, node.project)
    said = (f"{'Asked' if one.role == 'user' else 'Answered'}: {one.text}" for one in messages)
    node = cited(workspace, replace(node, body="\n\n".join([node.body, *said])), node.scope)
    # The archive has no scopes, so a conversation that has one stays in its node.
    archived = [] if node.scope.audience else messages
    node = replace(node, sources=(*node.sources, *(message.id for message in archived)))
    with (
        workspace.lock("archive") if archived else nullcontext(),
        changing_vault(workspace) as vault,
    ):
        if supersedes:
            with naming("supersedes"):
                node = _replacing(node, Visible(vault.nodes.values(), node.scope).get(supersedes))
        if "handoff" in node.tags:
            earlier = (old for old in vault.nodes.values() if "handoff" in old.tags)
            own = (old.id for old in earlier if old.scope == node.scope and not old.is_approved)
            node = replace(node, supersedes=united(node.supersedes, *own))
        if archived:  # not queued for the observer, since the node says it all
            Archive(workspace).add(vault.plan, archived)
        return store_node(vault, node, force=force)


def _replacing(node: Node, old: Node) -> Node:
    require_changeable(old)
    if old.scope.audience != node.scope.audience:
        raise Failure(f"{old.id} has another scope; name just the ids that it has")
    # A new version holds wherever the old one did.
    return replace(node, supersedes=(old.id,), project=old.project)


def update_node(
    caller: Caller,
    scope: Scope,
    id: str,
    *,
    content: str | None,
    tags: Sequence[str] | None,
    type: CaptureType | None,
    verified: bool | None,
) -> Outcome:
    """Change what is given, and keep the rest."""
    caller.require_storing()
    workspace = caller.workspace
    with changing_vault(workspace) as vault, naming("id"):
        node = old = Visible(vault.nodes.values(), scope).get(id)
        if old.is_approved:  # a proposal takes over nothing that says who vouches for it
            node = new_node(caller, old.scope, "learning", old.body, old.tags)
            node = replace(node, category=old.category, title=old.title)
        if type:
            node = replace(node, category=category_of(type))
        types = [type] if type else [tag for tag in node.tags[:1] if tag in CAPTURE_TYPES]
        others = [tag for tag in node.tags if tag not in CAPTURE_TYPES] if tags is None else tags
        node = replace(node, tags=(*types, *others))
        if verified is not None:
            node = replace(node, front_matter={**node.front_matter, CLAIM: verified})
        if content is not None:
            node = replace(node, body=without_context(content), title="", updated=workspace.now())
            node = cited(workspace, node, scope)
        return edit_node(vault, old, cleaned(node, workspace.now()), by="agent")


def as_messages(caller: Caller, turns: Sequence[tuple[Role, str]], project: str) -> list[Message]:
    """Make messages of a conversation as an agent reports it. The user's lines are only its word.

    The same conversation gets the same ids, so sending it twice archives it once.
    """
    tombstones, state = Tombstones(caller.workspace), Record()
    public = (
        public_text(text, state, by_user=role == "user", in_one_piece=True) for role, text in turns
    )
    texts = [redact(tombstones.cut_from(text)) for text in public]
    session = f"mcp-{digest(project, *texts)}"
    return [
        Message(
            id=f"m-{digest(session, str(number), length=14)}",
            host=caller.agent or "mcp",
            session=session,
            message_id=str(number),
            timestamp=caller.workspace.now(),
            role=role,
            name="An agent's report of the user" if role == "user" else "",
            origin="agent",
            project=project,
            text=text,
        )
        for number, ((role, _), text) in enumerate(zip(turns, texts, strict=True), 1)
        if text
    ]


def consolidate(
    caller: Caller, scope: Scope, project: str | None, threshold: float, *, confirm: bool
) -> Report:
    """Find nodes in which agents said nearly the same, and with `confirm` keep one of each."""
    with changing_vault(caller.workspace) as vault:
        nodes = (
            node
            for node in Visible(vault.nodes.values(), scope).nodes.values()
            if _may_merge(node) and (project is None or node.project in (GLOBAL, project))
        )
        found = list(_groups(nodes, threshold))
        groups = found[: limits.MERGED_GROUPS]
        for group in groups if confirm else ():
            _merge_group(vault, group)
    if not groups:
        return Report("No near-duplicates.", [])
    number = counted(len(groups), "group")
    lines = [
        f"Merged {number}. The user can reverse it with `total-recall undo`."
        if confirm
        else f"Found {number}. To merge them, call again with confirm: true.",
        *map(_describe_group, groups),
    ]
    lines += [f"{len(found) - len(groups):,} more come after these."] if found != groups else []
    return Report("\n\n".join(lines), [[node.id for node in group] for group in groups])


def _may_merge(node: Node) -> bool:
    is_agents = node.origin == "agent" and not node.is_approved
    return is_agents and node.is_active and "handoff" not in node.tags and not node.is_record


def _groups(nodes: Iterable[Node], threshold: float) -> Iterator[Group]:
    """The fullest node is kept, and each of its group resembles that one, not just another."""
    kept, groups = PlannedVault(), dict[str, Group]()
    for node in sorted(nodes, key=lambda node: (len(node.text), node.updated), reverse=True):
        alike = (other for other in kept.neighbours(node) if _repeats(node, other, threshold))
        keeper = next(alike, None) or kept.put(node)
        groups.setdefault(keeper.id, []).append(node)
    return (group for group in groups.values() if len(group) > 1)


def _repeats(node: Node, other: Node, threshold: float) -> bool:
    ours, theirs = content_words(node.text), content_words(other.text)
    return (
        len(ours & theirs) >= max(1, threshold * len(ours | theirs))
        and node.id not in other.sources
        and other.id not in node.sources
        and set(re.findall(r"\d+", node.text)) == set(re.findall(r"\d+", other.text))
        and is_negative(node.text) == is_negative(other.text)
        and not contradiction(node.text, other.text)
    )


def _merge_group(vault: VaultTransaction, group: Group) -> None:
    vault.plan.undo_label = "consolidate"
    keeper, *copies = group
    for copy in copies:
        vault.supersede(copy.id, keeper.id)
    vault.change(
        keeper.id,
        tags=united(keeper.tags, *(tag for copy in copies for tag in copy.tags)),
        sources=united(keeper.sources, *(id for copy in copies for id in copy.sources)),
    )


def _describe_group(group: Group) -> str:
    return "\n".join(
        f"{'stale' if place else 'keep'} {node.id}: {gloss(node, 160)}"
        for place, node in enumerate(group)
    )
