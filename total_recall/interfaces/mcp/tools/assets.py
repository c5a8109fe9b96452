"""A register of the wikis and code graphs that other services keep. No address is ever fetched."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Id, Scoped, Text, told
from total_recall.interfaces.mcp.tools.tool import Tool
from total_recall.ops.caller import Caller, Visible, as_said
from total_recall.ops.capture import capture_node, new_node
from total_recall.ops.forget.command import forget_as_agent
from total_recall.store.vault.node import Node, gloss
from total_recall.store.vault.store import Vault

AssetType = Literal["wiki", "code-graph"]
Line = Annotated[str, Field(max_length=500)]

_MARK = "x_asset"


class Create(Scoped):
    name: Line = Field(min_length=1)
    type: AssetType
    summary: Text = ""
    service_url: Line = ""
    repo_url: Line = ""
    branch: Line = ""


class Get(Scoped):
    knowledge_id: Id


class List(Scoped):
    type: AssetType | None = None


class Delete(Scoped):
    knowledge_ids: list[Id] = Field(min_length=1, max_length=50)


def create(caller: Caller, given: Create) -> Report:
    places = {"Service": given.service_url, "Repository": given.repo_url, "Branch": given.branch}
    listed = "\n".join(f"- {label}: {one_line(value)}" for label, value in places.items() if value)
    title = f"# {one_line(given.name)} ({given.type})"
    body = "\n\n".join(filter(None, (title, given.summary, listed)))
    node = new_node(caller, given.scope, "learning", body, ())
    marked = {**node.front_matter, _MARK: given.type}
    node = replace(node, category="concepts", tags=("knowledge", given.type), front_matter=marked)
    return told(capture_node(caller, node))


def get(caller: Caller, given: Get) -> Report:
    node = _named(_assets(caller, given), given.knowledge_id, "knowledge_id")
    return Report(f"{node.id}\n{as_said(node, node.body)}", node.id)


def list_assets(caller: Caller, given: List) -> Report:
    lines = {
        id: f"{id}: {gloss(node, 200)}"
        for id, node in _assets(caller, given).items()
        if given.type in (None, node.front_matter[_MARK])
    }
    return Report("\n".join(lines.values()) or "No asset is registered.", list(lines))


def delete(caller: Caller, given: Delete) -> Report:
    assets = _assets(caller, given)
    ids = [_named(assets, id, "knowledge_ids").id for id in given.knowledge_ids]
    return forget_as_agent(caller, given.scope, ids, confirm=True)


def _assets(caller: Caller, given: Scoped) -> dict[str, Node]:
    nodes = Vault(caller.workspace).nodes()
    assets = (node for node in nodes if node.is_active and _MARK in node.front_matter)
    return Visible(assets, given.scope).nodes


def _named(assets: dict[str, Node], id: str, argument: str) -> Node:
    if id not in assets:
        raise BadUsage(
            f"{argument}: there is no asset {id!r}; `knowledge_list` shows the ids. "
            "One that was created with a team_id needs it here too"
        )
    return assets[id]


ASSET_TOOLS = {
    "knowledge_create": Tool(
        create, Create, "adds", "Register a wiki or code graph that another service keeps."
    ),
    "knowledge_get": Tool(get, Get, "reads", "Show a registered asset."),
    "knowledge_list": Tool(list_assets, List, "reads", "List the registered assets."),
    "knowledge_delete": Tool(
        delete, Delete, "destroys", "Take assets off the register. Their services keep them."
    ),
}
