"""The wiki's tools. Its pages belong to a project, so a scope changes nothing."""

from pydantic import Field

from total_recall.codebase.wiki.finding import search_pages
from total_recall.codebase.wiki.pages import list_outdated, show_page
from total_recall.codebase.wiki.tables import wiki_tree
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Id, Scoped, Words
from total_recall.interfaces.mcp.tools.tool import Tool
from total_recall.ops.caller import Caller


class Ingest(Scoped):
    path: Id = Field(description="A folder or file in this project.")
    repo_path: Id = Field(default=".", description="Where a relative path starts.")
    max_files: int = Field(default=2000, ge=1, le=20_000)


class Search(Scoped):
    query: Words
    limit: int = Field(default=10, ge=1, le=50)


class Get(Scoped):
    page_id: Id = Field(description="An id from wiki_search, or a path.")


class Outdated(Scoped):
    repo_path: Id = "."


def ingest(caller: Caller, given: Ingest) -> Report:
    path = caller.path_within(given.repo_path, given.path)
    return wiki_tree(caller.workspace).refresh([path], max_files=given.max_files)


def search(caller: Caller, given: Search) -> Report:
    return search_pages(caller.workspace, given.query, caller.folder, given.limit)


def get(caller: Caller, given: Get) -> Report:
    return show_page(caller.workspace, given.page_id, caller.folder)


def outdated(caller: Caller, given: Outdated) -> Report:
    within = caller.path_within(given.repo_path) if caller.folder else None
    return list_outdated(caller.workspace, within, caller.folder)


WIKI_TOOLS = {
    "wiki_ingest": Tool(ingest, Ingest, "adds", "Index the project's Markdown, or update it."),
    "wiki_search": Tool(search, Search, "reads", "Find documentation pages by what they say."),
    "wiki_get": Tool(get, Get, "reads", "Read a page, with its links and backlinks."),
    "wiki_outdated": Tool(
        outdated, Outdated, "reads", "List the pages whose files changed since wiki_ingest."
    ),
}
