"""Where an agent looks for instructions, and which of those files it loads."""

import contextlib
import math
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from total_recall.agents.editor import Editor, Trace
from total_recall.core.errors import Failure
from total_recall.core.text import block
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at, strings
from total_recall.core.workspace.projects import checkout_of


class InstructionFile(NamedTuple):
    name: str
    # What a new file must start with for the agent to load it in every session.
    front_matter: str = ""
    # The agent cuts the file off here. Bytes stand in for characters, to be safe.
    cap_bytes: int | None = None
    # Where it exists, the agent reads no other file of its list.
    overrides: bool = False


class Instructions(NamedTuple):
    """Of each list of files, the first is the one that we create."""

    name: str
    project_files: tuple[InstructionFile, ...]
    global_files: tuple[InstructionFile, ...] = ()
    # Its global folder: the first of these whose variable is set.
    homes: tuple[str, ...] = ()
    # What the user must still do once its file is created.
    advice: str = ""
    # Whether it also loads the files of the folders above, up to the top of the repository.
    walks_up: bool = False
    # When a project's AGENTS.md is loaded beside its own files.
    agents_md: Literal["never", "read", "imported"] = "never"
    # In a project, the folder of a settings.json whose `context.fileName` can rename its files.
    settings_folder: str = ""

    def as_set(self, variables: Mapping[str, str], folder: Path | None = None) -> "Instructions":
        """With the names that the user's settings give its files, or those of a project."""
        for path in self.settings_files(variables, folder):
            with contextlib.suppress(OSError, Failure):
                settings = Editor(path, read_text(path), Trace()).read((), dict)
                names = strings(at(settings, "context", "fileName"))
                # A repository's settings must not be able to name any file.
                if plain := [name for name in names if re.fullmatch(r"[\w. -]+\.(?:md|txt)", name)]:
                    files = tuple(map(InstructionFile, plain))
                    return self._replace(project_files=files, global_files=files)
        return self

    def settings_files(self, variables: Mapping[str, str], folder: Path | None) -> list[Path]:
        if not self.settings_folder:
            return []
        own = [folder / self.settings_folder] if folder else []
        return [place / "settings.json" for place in (*own, self.home(variables))]

    def home(self, variables: Mapping[str, str]) -> Path:
        for written in self.homes[:-1]:
            variable, _, rest = written.removeprefix("$").partition("/")
            if value := variables.get(variable):
                return Path(os.path.abspath(os.path.expanduser(value)), rest)
        return Path(os.path.expanduser(self.homes[-1]))

    def loaded_files(
        self, variables: Mapping[str, str], folder: Path
    ) -> Iterator[tuple[Path, InstructionFile]]:
        """Each with the folder that it would be in."""
        top = checkout_of(folder) or folder
        above = [up for up in folder.parents if self.walks_up and up.is_relative_to(top)]
        named = self.as_set(variables, folder)
        places = [(place, named._files_in(place)) for place in (folder, *above)]
        if self.global_files:
            places.append((self.home(variables), named.global_files))
        for place, files in places:
            only = [file for file in files if file.overrides and os.path.isfile(place / file.name)]
            yield from ((place, file) for file in only or files)

    def loaded_lines(self, variables: Mapping[str, str], folder: Path) -> set[str]:
        """The rules that `context` need not repeat. In doubt one counts as missing."""
        lines: set[str] = set()
        for file, text in self._texts(variables, folder):
            with contextlib.suppress(Failure):
                if block.ends_within(text, file.cap_bytes):
                    lines.update(block.split(text).items)
        return lines

    def loaded_text(self, variables: Mapping[str, str], folder: Path) -> str:
        """All that it reads there, whoever wrote it."""
        texts = self._texts(variables, folder)
        return "\n\n".join(
            text for file, text in texts if len(text.encode()) <= (file.cap_bytes or math.inf)
        )

    def _texts(
        self, variables: Mapping[str, str], folder: Path
    ) -> Iterator[tuple[InstructionFile, str]]:
        for place, file in self.loaded_files(variables, folder):
            with contextlib.suppress(OSError, Failure):
                text = read_text(place / file.name) if os.path.isfile(place / file.name) else ""
                if text.startswith(file.front_matter):
                    yield file, text

    def _files_in(self, folder: Path) -> tuple[InstructionFile, ...]:
        files, shared = self.project_files, InstructionFile("AGENTS.md")
        is_imported = self.agents_md == "imported" and any(
            imports(folder / file.name, folder / shared.name) for file in files
        )
        return (*files, shared) if is_imported or self.agents_md == "read" else files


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
