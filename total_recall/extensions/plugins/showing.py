"""A proposal as the user reads it before approving."""

from collections.abc import Iterator

from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.extensions.plugins.inventory import summary
from total_recall.extensions.plugins.nodes import NodeChange
from total_recall.extensions.plugins.proposal import Proposal

NO_SANDBOX = (
    "A plugin's code runs with your rights and is not sandboxed. It is handed only the variables\n"
    "of .env that are granted here, but nothing stops it from reading that file or doing more\n"
    "than it declared. Apply it only if you trust its source."
)


def as_text(workspace: Workspace, proposal: Proposal) -> str:
    sections = [
        list(_heading(proposal)),
        _titled(f"Files in {proposal.target.top}", list(_files(proposal))),
        _titled(f"Nodes in {workspace.paths.vault}", list(_nodes(proposal))),
        _titled("Also kept up to date", other_files(workspace, proposal)),
        _titled("It may", list(_grants(proposal))),
        NO_SANDBOX.split("\n") if proposal.new else [],
    ]
    return "\n\n".join("\n".join(map(visible, lines)) for lines in sections if lines)


def as_data(workspace: Workspace, proposal: Proposal) -> Record:
    plugin, old = proposal.new or proposal.old, proposal.old
    assert plugin
    grants = proposal.new.grants if proposal.new else []
    return {
        **summary(workspace, plugin),
        "files": [
            {"path": file.path, "action": file.action, "note": file.note} for file in proposal.files
        ],
        "nodes": [node._asdict() for node in proposal.nodes],
        "other_files": other_files(workspace, proposal),
        "conflicts": proposal.conflicts,
        "grants": grants,
        "new_grants": [grant for grant in grants if not old or grant not in old.grants],
    }


def other_files(workspace: Workspace, proposal: Proposal) -> list[str]:
    """The rest of what the plan writes: our own records, and nodes that a new one bears on."""
    listed = {proposal.target.top / file.path for file in proposal.files}
    listed |= {workspace.paths.vault / node.path for node in proposal.nodes}
    return [workspace.paths.show(path) for path in proposal.plan.changes if path not in listed]


def visible(line: str) -> str:
    """What would steer a terminal, or be read by an agent but not by the user, is spelt out."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in line)


def kept_lines(proposal: Proposal) -> list[str]:
    files = [(file.path, file.note) for file in proposal.files if file.action == "keep"]
    nodes = [(f"the node {node.id}", node.note) for node in proposal.nodes if node.action == "keep"]
    return [visible(f"Kept {what}: {why}") for what, why in (*files, *nodes)]


def _titled(title: str, lines: list[str]) -> list[str]:
    return lines and [f"{title}:", *(f"  {line}" for line in lines)]


def _heading(proposal: Proposal) -> Iterator[str]:
    new, old, bundle = proposal.new, proposal.old, proposal.bundle
    if new and bundle:
        earlier = f"{old.version} -> " if old and old.version != new.version else ""
        description = bundle.manifest.description
        yield f"{new.name} {earlier}{new.version}" + (description and f": {description}")
        yield f"from {new.source}" + (new.commit and f", commit {new.commit[:12]}")


def _files(proposal: Proposal) -> Iterator[str]:
    for file in proposal.files:
        if file.action != "unchanged":
            yield f"{file.action:<8} {file.path}" + (file.note and f"  ({file.note})")
    if same := sum(file.action == "unchanged" for file in proposal.files):
        yield f"{counted(same, 'file')} unchanged"


def _nodes(proposal: Proposal) -> Iterator[str]:
    for node in proposal.nodes:
        if node.action != "unchanged":
            yield f"{node.action:<8} {node.path or node.id}{_remark(node)}"
            yield from (f"         > {line}" for line in node.text.split("\n") if line)
    if same := sum(node.action == "unchanged" for node in proposal.nodes):
        yield f"{counted(same, 'node')} unchanged"
    if any(node.text for node in proposal.nodes):
        yield "Applying approves these words, so they may reach your agents and their skills."


def _remark(node: NodeChange) -> str:
    notes = ["A RULE: it goes into your agents' instruction files" * node.is_rule, node.note]
    return f"  ({'; '.join(filter(None, notes))})" if any(notes) else ""


def _grants(proposal: Proposal) -> Iterator[str]:
    before = proposal.old.grants if proposal.old else None
    now = proposal.new.grants if proposal.new else []
    yield from (grant if before is None or grant in before else f"NEW: {grant}" for grant in now)
    yield from (f"no longer {grant}" for grant in before or () if grant not in now)
