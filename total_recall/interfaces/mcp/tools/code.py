"""The code graph's tools. Code belongs to a project, so a scope changes nothing."""

from typing import Annotated

from pydantic import AfterValidator, Field

from total_recall.codebase.graph.answers import Asker
from total_recall.codebase.graph.languages import KINDS, NAMES
from total_recall.codebase.graph.tables import DEFAULT_DEPTH, code_tree
from total_recall.core import limits
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Id, Scoped
from total_recall.interfaces.mcp.tools.tool import Tool
from total_recall.ops.caller import Caller


def _one_of(choices: tuple[str, ...]) -> AfterValidator:
    def check(given: str) -> str:
        if given and given.lower() not in choices:
            raise ValueError(f"use one of {', '.join(choices)}")
        return given.lower()

    return AfterValidator(check)


Kind = Annotated[str, _one_of(KINDS), Field(description=", ".join(KINDS))]
Language = Annotated[str, _one_of(NAMES), Field(description=", ".join(NAMES))]
Limit = Annotated[int, Field(ge=1, le=500)]


class Index(Scoped):
    path: Id = Field(description="A folder or file in this project.")
    repo_path: Id = Field(default=".", description="Where a relative path starts.")
    max_files: int = Field(default=2000, ge=1, le=20_000, description="Call again for the rest.")


class Search(Scoped):
    query: Id = Field(description="A name or a part of it, such as Store.save.")
    kind: Kind = ""
    language: Language = ""
    path: str = Field(default="", max_length=300, description="Only in this folder or file.")
    limit: Limit = 20


class Calls(Scoped):
    symbol_id: Id = Field(description="An id from codegraph_search, or a name.")
    limit: Limit = 50


class Impact(Calls):
    max_depth: int = Field(default=DEFAULT_DEPTH, ge=1, le=limits.IMPACT_DEPTH)


class Outline(Scoped):
    file_path: Id
    kind: Kind = ""
    limit: Limit = 100


def index(caller: Caller, given: Index) -> Report:
    path = caller.path_within(given.repo_path, given.path)
    return code_tree(caller.workspace).refresh([path], max_files=given.max_files)


def search(caller: Caller, given: Search) -> Report:
    asker = _asker(caller, given.limit)
    return asker.search(given.query, kind=given.kind, language=given.language, path=given.path)


def callers(caller: Caller, given: Calls) -> Report:
    return _asker(caller, given.limit).callers(given.symbol_id)


def callees(caller: Caller, given: Calls) -> Report:
    return _asker(caller, given.limit).callees(given.symbol_id)


def impact(caller: Caller, given: Impact) -> Report:
    return _asker(caller, given.limit).impact(given.symbol_id, given.max_depth)


def outline(caller: Caller, given: Outline) -> Report:
    return _asker(caller, given.limit).outline(given.file_path, given.kind)


def _asker(caller: Caller, limit: int) -> Asker:
    return Asker(caller.workspace, caller.folder, limit, "codegraph_index")


CODE_TOOLS = {
    "codegraph_index": Tool(index, Index, "adds", "Index the project's source code, or update it."),
    "codegraph_search": Tool(search, Search, "reads", "Find where a function or type is defined."),
    "codegraph_callers": Tool(
        callers, Calls, "reads", "List what calls a symbol. A [guess] matches by name alone."
    ),
    "codegraph_callees": Tool(callees, Calls, "reads", "List what a symbol calls."),
    "codegraph_impact": Tool(
        impact, Impact, "reads", "Before changing a symbol, list all that reaches it through calls."
    ),
    "codegraph_list": Tool(outline, Outline, "reads", "List a file's symbols and imports."),
}
