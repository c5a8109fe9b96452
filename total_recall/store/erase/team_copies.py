"""The copies of nodes in the team files of repositories."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import strings
from total_recall.core.workspace.committer import require_writable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, parse_record, read_json, to_jsonl
from total_recall.store.kinds.walk import Item
from total_recall.store.messages.archive import Archive
from total_recall.store.team_files import KNOWN_TEAM_FILES
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault

# The key of a node's front matter that holds its id in a team file.
SHARED_AS = "x_shared_as"


def shared_id(node: Node) -> str:
    return str(node.front_matter.get(SHARED_AS) or "")


def withdrawal(id: str) -> Record:
    return {"kind": "withdrawn", "id": id}


def team_items(workspace: Workspace) -> Iterator[Item]:
    """The rows that no node here stands for. The others go with their nodes."""
    known = set(map(shared_id, Vault(workspace).contents().nodes))
    for path in _team_files(workspace):
        with suppress(OSError, Failure):  # `withdraw_from_teams` names it
            for row in _nodes_in(path):
                if str(row.get("id")) not in known:
                    text = "\n".join(strings([row.get("title"), row.get("body")]))
                    yield Item(str(row.get("id")), "shared node", text, origin="external")


def withdraw_from_teams(
    workspace: Workspace, plan: Plan, nodes: Collection[str], rows: Collection[str]
) -> list[str]:
    """Returns a message for each file that cannot be changed."""
    stored = Vault(workspace).contents().nodes
    gone = {*rows, *(shared_id(node) for node in stored if node.id in nodes)} - {""}
    problems = []
    for path in _team_files(workspace):
        try:
            if any(str(row.get("id")) in gone for row in _nodes_in(path)):
                require_writable(path)
                plan.edit(path, partial(_withdrawn, gone))
        except (OSError, Failure) as error:
            problems.append(f"{path} may still hold the text: {error}")
    # Another branch or checkout may have the old file.
    Archive(workspace).keep_out(plan, gone)
    return problems


def _team_files(workspace: Workspace) -> list[Path]:
    return list(map(Path, read_json(workspace.paths.state / KNOWN_TEAM_FILES)))


def _nodes_in(path: Path) -> list[Record]:
    rows = filter(None, map(parse_record, read_text(path).split("\n")))
    return [row for row in rows if row.get("kind") == "node"]


def _withdrawn(ids: Collection[str], text: str) -> str:
    def after(line: str) -> str:
        id = str((parse_record(line) or {}).get("id"))
        return to_jsonl([withdrawal(id)]) if id in ids else f"{line}\n"

    return "".join(dict.fromkeys(after(line) for line in text.split("\n") if line))
