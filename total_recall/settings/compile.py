"""Settings for writing rules into agents' instruction files."""

from total_recall.settings.schema import Section, setting


class Compile(Section):
    """Which instruction files receive your rules."""

    enabled: bool = setting(True, "False: compile writes nothing, by hand or on a schedule")
    agents: list[str] = setting([], "Any of claude-code, codex, gemini, windsurf, openclaw")
    projects: list[str] = setting([], "Folders whose instruction files get their project's rules")
    skill_folders: list[str] = setting([], "Each SKILL.md in these gets the nodes that bear on it")
