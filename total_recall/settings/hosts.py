"""Settings for which conversations are read."""

from total_recall.settings.packages import Package
from total_recall.settings.schema import Section, setting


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
