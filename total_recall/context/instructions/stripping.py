"""Takes nodes out of all that was compiled, for `forget`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from total_recall.context.instructions.selection import line_of
from total_recall.context.instructions.skills import skill_line
from total_recall.context.instructions.stamp import stamp_path
from total_recall.context.instructions.state import Written, note_written, read_state
from total_recall.context.instructions.views import strip_views
from total_recall.context.instructions.writing import rewritten
from total_recall.core.errors import Failure, explain
from total_recall.core.text import block
from total_recall.core.text.digest import digest
from total_recall.core.text.encoding import read_exactly
from total_recall.core.text.storable import storable
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.vault.store import Vault


def strip_nodes(
    workspace: Workspace, plan: Plan, ids: Collection[str], rests: Mapping[str, str] = {}
) -> list[str]:
    """Plan it whether or not compiling is on, and return a message for each file out of reach.

    A node with a text in `rests` keeps its line, with that text.
    Call it while the nodes still exist, and commit, within `workspace.lock("vault")`.
    """
    if not ids:
        return []
    nodes = [node for node in Vault(workspace).contents().nodes if node.id in ids]
    lines = {line(node) for node in nodes for line in (line_of, skill_line)}
    shorter = {
        line(node): line(replace(node, title="", body=storable(rests[node.id])))
        for node in nodes
        if node.id in rests
        for line in (line_of, skill_line)
    }
    problems = []
    for path, written in read_state(workspace).files.items():
        others = {id: mark for id, mark in written.lines.items() if id not in ids}
        renewed = {
            old: new for old, new in shorter.items() if digest(old) in written.lines.values()
        }
        edit = partial(_stripped, written, others, lines, renewed)
        # Under a hash, since the node's id may be made of the words that go.
        others = others | {digest(new): digest(new) for new in renewed.values()}
        try:
            if (text := read_exactly(path)) and edit(text) != text:
                require_writable(path)
                plan.edit(path, edit)
        except (Failure, OSError) as error:
            problems.append(
                f"{path} may still hold the text until it is compiled again: {explain(error)}"
            )
        if others != written.lines:
            note_written(workspace, plan, path, written._replace(lines=others))
    strip_views(workspace, plan, ids)
    plan.delete(stamp_path(workspace))
    return problems


def _stripped(
    written: Written, others: dict[str, str], lines: set[str], renewed: Mapping[str, str], text: str
) -> str | None:
    parts = block.split(text)
    # Git may have brought back a block that we have since replaced.
    kept = [renewed.get(item, item) for item in parts.items if item in renewed or item not in lines]
    if others != written.lines:
        # The line may be of an older wording, or edited. Keep only what we know to be another's.
        kept = [
            item for item in kept if digest(item) in others.values() or item in renewed.values()
        ]
    return text if kept == parts.items else rewritten(text, parts.heading, kept, written)
