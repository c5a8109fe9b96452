"""Lends every agent the skills of the others: SKILL.md files, and nodes that are tagged `skill`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from total_recall.agents.instruction_files import AGENTS
from total_recall.codebase.trees.walking import Skipped, read_file
from total_recall.context.instructions.targets import skill_files, skill_folders
from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.front_matter import split
from total_recall.core.text.plain_yaml import BadYaml
from total_recall.core.text.spelling import suggestion
from total_recall.core.text.storable import storable
from total_recall.core.text.words import content_words
from total_recall.core.workspace.installed import usable_plugins
from total_recall.core.workspace.projects import checkout_of
from total_recall.core.workspace.report import Report
from total_recall.interfaces.mcp.tools.arguments import Id, Scoped, Words
from total_recall.interfaces.mcp.tools.tool import Tool
from total_recall.ops.caller import Caller, Visible, as_said, trust_state
from total_recall.store.vault.node import gloss, title_of
from total_recall.store.vault.slugs import as_slug, unique
from total_recall.store.vault.store import Vault

_PROJECT_FOLDERS = (".agents", ".agent", ".claude", ".codex", ".gemini", ".cursor")
_DESCRIPTION_CHARACTERS = 200


class Get(Scoped):
    skill_id: Id


class Search(Scoped):
    query: Words
    topK: int = Field(default=10, ge=1, le=50)  # noqa: N815


class Skill(NamedTuple):
    name: str
    description: str
    text: str
    # Its file, or how far its node is trusted.
    source: str


def get(caller: Caller, given: Get) -> Report:
    skills = _skills(caller, given)
    skill = skills.get(as_slug(given.skill_id))
    if skill is None:
        hint = suggestion(given.skill_id, skills) or "; `skill_list` shows the ids"
        raise BadUsage(f"skill_id: there is no skill {given.skill_id!r}{hint}")
    return Report(f"{skill.name} [{skill.source}]\n\n{skill.text}", skill._asdict())


def list_skills(caller: Caller, given: Scoped) -> Report:
    return _listing(_skills(caller, given), "There is no skill.")


def search(caller: Caller, given: Search) -> Report:
    skills, wanted = _skills(caller, given), content_words(given.query)

    def shared(id: str) -> tuple[int, int]:
        front = content_words(f"{id} {skills[id].description}")
        return len(wanted & (front | content_words(skills[id].text))), len(wanted & front)

    best = sorted((id for id in skills if any(shared(id))), key=shared, reverse=True)
    return _listing({id: skills[id] for id in best[: given.topK]}, "No skill found.")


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


SKILL_TOOLS = {
    "skill_list": Tool(list_skills, Scoped, "reads", "List the user's reusable workflows."),
    "skill_search": Tool(search, Search, "reads", "Find a reusable workflow by keywords."),
    "skill_get": Tool(get, Get, "reads", "Read a workflow in full."),
}
