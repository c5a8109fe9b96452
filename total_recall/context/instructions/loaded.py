"""The rules that an agent loads by itself, which `context` need not repeat."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from total_recall.agents.instruction_files import AGENTS, InstructionFile, imports
from total_recall.core.errors import Failure
from total_recall.core.text import block
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.projects import checkout_of

_AGENTS_MD = InstructionFile("AGENTS.md")


def loaded_lines(variables: Mapping[str, str], host: str, folder: Path) -> set[str]:
    """From the files as they are now. In doubt a rule counts as missing, and is said twice."""
    lines: set[str] = set()
    for place, file in loaded_files(variables, host, folder):
        with contextlib.suppress(OSError, Failure):
            text = read_text(place / file.name) if os.path.isfile(place / file.name) else ""
            if text.startswith(file.front_matter) and block.ends_within(text, file.cap_bytes):
                lines.update(block.split(text).items)
    return lines


def loaded_files(
    variables: Mapping[str, str], host: str, folder: Path
) -> Iterator[tuple[Path, InstructionFile]]:
    agent = AGENTS[host]
    top = checkout_of(folder) or folder
    walks_up = host in ("claude-code", "codex", "gemini")
    above = [parent for parent in folder.parents if walks_up and parent.is_relative_to(top)]
    places = [(place, agent.project_files) for place in (folder, *above)]
    if agent.global_files:
        places.append((agent.home(variables), agent.global_files))
    for place, files in places:
        if host == "codex" and os.path.isfile(place / files[-1].name):
            files = files[-1:]  # the override takes the place of AGENTS.md
        elif files is agent.project_files and _also_reads_agents_md(host, place):
            files = (*files, _AGENTS_MD)
        yield from ((place, file) for file in files)


def _also_reads_agents_md(host: str, folder: Path) -> bool:
    if host != "claude-code":
        return host in ("cursor", "copilot")
    # Only recent versions fall back on it, so nothing but an import is certain.
    files = AGENTS[host].project_files
    return any(imports(folder / file.name, folder / _AGENTS_MD.name) for file in files)
