"""The tools that `mcp.advanced_tools` adds: the code graph, the wiki, assets and skills.

Code and pages belong to a project, so a scope changes nothing for them. An asset is a wiki or a
code graph that another service keeps, and its address is never fetched. A skill is any agent's
SKILL.md, or a node that is tagged `skill`.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from total_recall.agents.hosts import AGENTS
from total_recall.codebase.graph.answers import Asker
from total_recall.codebase.graph.languages import KINDS, NAMES
from total_recall.codebase.graph.tables import DEFAULT_DEPTH, code_tree
from total_recall.codebase.walking import Skipped, read_file
from total_recall.codebase.wiki import list_outdated, search_pages, show_page
from total_recall.codebase.wiki_tables import wiki_tree
from total_recall.context.instructions.targets import skill_files, skill_folders
from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.front_matter import BadYaml, split
from total_recall.core.text.redact import storable
from total_recall.core.text.values import suggestion
from total_recall.core.text.words import content_words
from total_recall.core.workspace.home import Report
from total_recall.core.workspace.installed import usable_plugins
from total_recall.core.workspace.projects import checkout_of
from total_recall.interfaces.mcp.arguments import Id, Scoped, Text, Tools, Words, told
from total_recall.ops.caller import Caller, Visible, as_said, trust_state
from total_recall.ops.capture import capture_node, new_node
from total_recall.ops.forget import forget_as_agent
from total_recall.store.vault.node import Node, as_slug, gloss, title_of, unique
from total_recall.store.vault.store import Vault

ADVANCED_TOOLS = Tools()

AssetType = Literal["wiki", "code-graph"]
Line = Annotated[str, Field(max_length=500)]

_MARK = "x_asset"

_PROJECT_FOLDERS = (".agents", ".agent", ".claude", ".codex", ".gemini", ".cursor")
_DESCRIPTION_CHARACTERS = 200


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


@ADVANCED_TOOLS.add("codegraph_index", "adds")
def index_code(caller: Caller, given: Index) -> Report:
    """Index the project's source code, or update it."""
    path = caller.path_within(given.repo_path, given.path)
    return code_tree(caller.workspace).refresh([path], max_files=given.max_files)


class CodeSearch(Scoped):
    query: Id = Field(description="A name or a part of it, such as Store.save.")
    kind: Kind = ""
    language: Language = ""
    path: str = Field(default="", max_length=300, description="Only in this folder or file.")
    limit: Limit = 20


@ADVANCED_TOOLS.add("codegraph_search", "reads")
def search_code(caller: Caller, given: CodeSearch) -> Report:
    """Find where a function or type is defined."""
    asker = _asker(caller, given.limit)
    return asker.search(given.query, kind=given.kind, language=given.language, path=given.path)


class Calls(Scoped):
    symbol_id: Id = Field(description="An id from codegraph_search, or a name.")
    limit: Limit = 50


@ADVANCED_TOOLS.add("codegraph_callers", "reads")
def callers(caller: Caller, given: Calls) -> Report:
    """List what calls a symbol. A [guess] matches by name alone."""
    return _asker(caller, given.limit).callers(given.symbol_id)


@ADVANCED_TOOLS.add("codegraph_callees", "reads")
def callees(caller: Caller, given: Calls) -> Report:
    """List what a symbol calls."""
    return _asker(caller, given.limit).callees(given.symbol_id)


class Impact(Calls):
    max_depth: int = Field(default=DEFAULT_DEPTH, ge=1, le=limits.IMPACT_DEPTH)


@ADVANCED_TOOLS.add("codegraph_impact", "reads")
def impact(caller: Caller, given: Impact) -> Report:
    """Before changing a symbol, list all that reaches it through calls."""
    return _asker(caller, given.limit).impact(given.symbol_id, given.max_depth)


class Outline(Scoped):
    file_path: Id
    kind: Kind = ""
    limit: Limit = 100


@ADVANCED_TOOLS.add("codegraph_list", "reads")
def outline(caller: Caller, given: Outline) -> Report:
    """List a file's symbols and imports."""
    return _asker(caller, given.limit).outline(given.file_path, given.kind)


def _asker(caller: Caller, limit: int) -> Asker:
    return Asker(caller.workspace, caller.folder, limit, "codegraph_index")


@ADVANCED_TOOLS.add("wiki_ingest", "adds")
def ingest(caller: Caller, given: Index) -> Report:
    """Index the project's Markdown, or update it."""
    path = caller.path_within(given.repo_path, given.path)
    return wiki_tree(caller.workspace).refresh([path], max_files=given.max_files)


class WikiSearch(Scoped):
    query: Words
    limit: int = Field(default=10, ge=1, le=50)


@ADVANCED_TOOLS.add("wiki_search", "reads")
def search_wiki(caller: Caller, given: WikiSearch) -> Report:
    """Find documentation pages by what they say."""
    return search_pages(caller.workspace, given.query, caller.folder, given.limit)


class WikiGet(Scoped):
    page_id: Id = Field(description="An id from wiki_search, or a path.")


@ADVANCED_TOOLS.add("wiki_get", "reads")
def get_page(caller: Caller, given: WikiGet) -> Report:
    """Read a page, with its links and backlinks."""
    return show_page(caller.workspace, given.page_id, caller.folder)


class Outdated(Scoped):
    repo_path: Id = "."


@ADVANCED_TOOLS.add("wiki_outdated", "reads")
def outdated(caller: Caller, given: Outdated) -> Report:
    """List the pages whose files changed since wiki_ingest."""
    within = caller.path_within(given.repo_path) if caller.folder else None
    return list_outdated(caller.workspace, within, caller.folder)


class AssetCreate(Scoped):
    name: Line = Field(min_length=1)
    type: AssetType
    summary: Text = ""
    service_url: Line = ""
    repo_url: Line = ""
    branch: Line = ""


@ADVANCED_TOOLS.add("knowledge_create", "adds")
def create_asset(caller: Caller, given: AssetCreate) -> Report:
    """Register a wiki or code graph that another service keeps."""
    places = {"Service": given.service_url, "Repository": given.repo_url, "Branch": given.branch}
    listed = "\n".join(f"- {label}: {one_line(value)}" for label, value in places.items() if value)
    title = f"# {one_line(given.name)} ({given.type})"
    body = "\n\n".join(filter(None, (title, given.summary, listed)))
    node = new_node(caller, given.scope, "learning", body, ())
    marked = {**node.front_matter, _MARK: given.type}
    node = replace(node, category="concepts", tags=("knowledge", given.type), front_matter=marked)
    return told(capture_node(caller, node))


class AssetGet(Scoped):
    knowledge_id: Id


@ADVANCED_TOOLS.add("knowledge_get", "reads")
def get_asset(caller: Caller, given: AssetGet) -> Report:
    """Show a registered asset."""
    node = _named(_assets(caller, given), given.knowledge_id, "knowledge_id")
    return Report(f"{node.id}\n{as_said(node, node.body)}", node.id)


class AssetList(Scoped):
    type: AssetType | None = None


@ADVANCED_TOOLS.add("knowledge_list", "reads")
def list_assets(caller: Caller, given: AssetList) -> Report:
    """List the registered assets."""
    lines = {
        id: f"{id}: {gloss(node, 200)}"
        for id, node in _assets(caller, given).items()
        if given.type in (None, node.front_matter[_MARK])
    }
    return Report("\n".join(lines.values()) or "No asset is registered.", list(lines))


class AssetDelete(Scoped):
    knowledge_ids: list[Id] = Field(min_length=1, max_length=50)


@ADVANCED_TOOLS.add("knowledge_delete", "destroys")
def delete_assets(caller: Caller, given: AssetDelete) -> Report:
    """Take assets off the register. Their services keep them."""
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


class Skill(NamedTuple):
    name: str
    description: str
    text: str
    # Its file, or how far its node is trusted.
    source: str


@ADVANCED_TOOLS.add("skill_list", "reads")
def list_skills(caller: Caller, given: Scoped) -> Report:
    """List the user's reusable workflows."""
    return _listing(_skills(caller, given), "There is no skill.")


class SkillSearch(Scoped):
    query: Words
    topK: int = Field(default=10, ge=1, le=50)  # noqa: N815


@ADVANCED_TOOLS.add("skill_search", "reads")
def search_skills(caller: Caller, given: SkillSearch) -> Report:
    """Find a reusable workflow by keywords."""
    skills, wanted = _skills(caller, given), content_words(given.query)

    def shared(id: str) -> tuple[int, int]:
        front = content_words(f"{id} {skills[id].description}")
        return len(wanted & (front | content_words(skills[id].text))), len(wanted & front)

    best = sorted((id for id in skills if any(shared(id))), key=shared, reverse=True)
    return _listing({id: skills[id] for id in best[: given.topK]}, "No skill found.")


class SkillGet(Scoped):
    skill_id: Id


@ADVANCED_TOOLS.add("skill_get", "reads")
def get_skill(caller: Caller, given: SkillGet) -> Report:
    """Read a workflow in full."""
    skills = _skills(caller, given)
    skill = skills.get(as_slug(given.skill_id))
    if skill is None:
        hint = suggestion(given.skill_id, skills) or "; `skill_list` shows the ids"
        raise BadUsage(f"skill_id: there is no skill {given.skill_id!r}{hint}")
    return Report(f"{skill.name} [{skill.source}]\n\n{skill.text}", skill._asdict())


def _listing(skills: dict[str, Skill], nothing: str) -> Report:
    lines = [f"{id}: {skill.description}" for id, skill in skills.items()]
    return Report("\n".join(lines) or nothing, list(skills))


def _skills(caller: Caller, given: Scoped) -> dict[str, Skill]:
    """By id. A skill that was installed for several agents is there once."""
    distinct: dict[str, Skill] = {}
    for skill in (*_in_files(caller), *_in_nodes(caller, given)):
        distinct.setdefault(skill.text, skill)
    skills: dict[str, Skill] = {}
    for skill in distinct.values():
        skills[unique(as_slug(skill.name) or "skill", skills)] = skill
    return skills


def _in_nodes(caller: Caller, given: Scoped) -> Iterator[Skill]:
    projects = ("", caller.project)
    for node in Visible(Vault(caller.workspace).nodes(), given.scope).nodes.values():
        if node.is_active and "skill" in node.tags and node.project in projects:
            description = gloss(node, _DESCRIPTION_CHARACTERS)
            yield Skill(node.id, description, as_said(node, node.text), trust_state(node))


def _in_files(caller: Caller) -> Iterator[Skill]:
    """The user's own come first, so that a cloned repository cannot take their ids."""
    workspace = caller.workspace
    homes = (agent.home(workspace.variables) for agent in AGENTS.values() if agent.homes)
    folders = [*skill_folders(workspace), *(home / "skills" for home in homes)]
    paths = [path for folder in folders for path in skill_files(folder)]
    plugins = (plugin for plugin in usable_plugins(workspace) if not plugin.folder)
    paths += [plugin.top(workspace) / skill for plugin in plugins for skill in plugin.skills]
    if caller.folder:
        top = Path(checkout_of(caller.folder) or caller.folder).resolve()
        found = (path for name in _PROJECT_FOLDERS for path in skill_files(top / name / "skills"))
        paths += [path for path in found if path.resolve().is_relative_to(top)]
    return filter(None, map(_read, paths))


def _read(path: Path) -> Skill | None:
    try:
        text = storable(read_file(str(path.resolve()), limits.SKILL_BYTES)).strip()
    except Skipped:
        return None
    try:
        values = split(text).values()
    except BadYaml:
        values = {}
    name = one_line(str(values.get("name") or path.parent.name))
    description = one_line(str(values.get("description") or title_of(text)))
    return Skill(name, shorten(description, _DESCRIPTION_CHARACTERS), text, str(path))
