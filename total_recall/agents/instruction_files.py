"""Where each agent looks for instructions."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from total_recall.core.text.encoding import read_text


class InstructionFile(NamedTuple):
    name: str
    # What a new file must start with for the agent to load it in every session.
    front_matter: str = ""
    # The agent cuts the file off here. Bytes stand in for characters, to be safe.
    cap_bytes: int | None = None


class Agent(NamedTuple):
    """Of each list of files, the first is the one that we create."""

    project_files: tuple[InstructionFile, ...]
    global_files: tuple[InstructionFile, ...] = ()
    # Its global folder: the first of these whose variable is set.
    homes: tuple[str, ...] = ()
    # What the user must still do once its file is created.
    advice: str = ""

    def home(self, variables: Mapping[str, str]) -> Path:
        for written in self.homes[:-1]:
            variable, _, rest = written.removeprefix("$").partition("/")
            if value := variables.get(variable):
                return Path(os.path.abspath(os.path.expanduser(value)), rest)
        return Path(self.homes[-1]).expanduser()


_CODEX_FILES = (
    InstructionFile("AGENTS.md", cap_bytes=32 * 1024),
    InstructionFile("AGENTS.override.md", cap_bytes=32 * 1024),
)
_CURSOR_FRONT_MATTER = "---\ndescription: Standing rules\nglobs:\nalwaysApply: true\n---\n"
_WINDSURF_FRONT_MATTER = "---\ntrigger: always_on\n---\n"

AGENTS = {
    "claude-code": Agent(
        (InstructionFile("CLAUDE.md"), InstructionFile(".claude/CLAUDE.md")),
        (InstructionFile("CLAUDE.md"),),
        ("$CLAUDE_CONFIG_DIR", "~/.claude"),
    ),
    "codex": Agent(_CODEX_FILES, _CODEX_FILES, ("$CODEX_HOME", "~/.codex")),
    "gemini": Agent(
        (InstructionFile("GEMINI.md"),),
        (InstructionFile("GEMINI.md"),),
        ("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
    ),
    "cursor": Agent(
        (
            InstructionFile(".cursor/rules/total-recall.mdc", _CURSOR_FRONT_MATTER),
            InstructionFile(".cursorrules"),
        )
    ),
    "copilot": Agent((InstructionFile(".github/copilot-instructions.md"),)),
    "windsurf": Agent(
        (
            InstructionFile(".windsurf/rules/total-recall.md", _WINDSURF_FRONT_MATTER, 12_000),
            InstructionFile(".devin/rules/total-recall.md", _WINDSURF_FRONT_MATTER, 12_000),
            InstructionFile(".windsurfrules", cap_bytes=12_000),
        ),
        (InstructionFile("global_rules.md", cap_bytes=6000),),
        ("~/.codeium/windsurf/memories",),
    ),
    "aider": Agent(
        (InstructionFile("CONVENTIONS.md"),),
        advice="Aider reads it only when started with `--read CONVENTIONS.md`",
    ),
    "openclaw": Agent(
        (),
        (InstructionFile("AGENTS.md", cap_bytes=20_000),),
        ("$OPENCLAW_WORKSPACE", "$OPENCLAW_STATE_DIR/workspace", "~/.openclaw/workspace"),
    ),
}


def imports(file: Path, other: Path) -> bool:
    """Whether a CLAUDE.md loads another file with `@path`. In code that imports nothing."""
    try:
        text = read_text(file) if os.path.isfile(file) else ""
    except OSError:
        return False
    if other.name not in text:
        return False
    from total_recall.core.text.sentences import unfenced_lines

    prose = re.sub(r"(?s)<!--.*?-->|`[^`\n]*`", "", "\n".join(unfenced_lines(text)))
    names = re.findall(r"(?<!\S)@(\S+)", prose)
    return any(os.path.normpath(file.parent / name) == str(other) for name in names)
