"""Settings for the user's agents: what is read from them, and what they are told."""

from total_recall.core.settings.packages import Package
from total_recall.core.settings.schema import Section, setting


class Hosts(Section):
    """The agents whose transcripts are read, if they are installed."""

    openclaw: bool = setting(True, "In ~/.openclaw, or $OPENCLAW_STATE_DIR and $SESSIONS_DIR")
    claude_code: bool = setting(True, "In ~/.claude, or $CLAUDE_CONFIG_DIR")
    codex: bool = setting(True, "In ~/.codex, or $CODEX_HOME")
    gemini: bool = setting(True, "In ~/.gemini, or $GEMINI_CLI_HOME/.gemini")
    cursor: bool = setting(True, "In ~/.cursor and the editor's database")
    vscode: bool = setting(True, "Copilot's chats, in VS Code's user folder")
    antigravity: bool = setting(True, "In ~/.gemini/antigravity and antigravity-cli")
    aider_folders: list[str] = setting([], "Projects in which you run Aider, or folders of them")
    chat_folders: list[str] = setting([], "Folders in which any other agent writes chat JSONL")
    packages: dict[str, Package] = setting({}, "From Python packages, as name: {options, secrets}")


class Privacy(Section):
    """What is never stored. Text between <private> and </private> is left out too."""

    exclude_projects: list[str] = setting([], "Folders, with all below them; * matches anything")


class Compile(Section):
    """Which instruction files receive your rules."""

    enabled: bool = setting(True, "False: compile writes nothing, by hand or on a schedule")
    agents: list[str] = setting([], "Any of claude-code, codex, gemini, windsurf, openclaw")
    projects: list[str] = setting([], "Folders whose instruction files get their project's rules")
    skill_folders: list[str] = setting([], "Each SKILL.md in these gets the nodes that bear on it")


class RecallingHosts(Section):
    """Whom hooks tell anything. What is said to the others is still captured."""

    openclaw: bool = setting(True, "")
    claude_code: bool = setting(True, "")
    codex: bool = setting(True, "")
    gemini: bool = setting(True, "")
    cursor: bool = setting(True, "")


class Hooks(Section):
    """What a connected agent is told, always within context.budget_tokens."""

    memories_per_prompt: int = setting(3, "The most that one prompt recalls", within=(0, 20))
    lessons: bool = setting(True, "Learn from commands that failed, and offer the fix")
    recall: RecallingHosts


class Mcp(Section):
    """The tools that agents are offered. Each one costs tokens in every request."""

    advanced_tools: bool = setting(
        False, "Adds codegraph_*, wiki_*, knowledge_* and skill_*", variable="TDAI_ENABLE_ADVANCED"
    )
