"""Messages that scripts leave for the agent, one file each. Delivery is noted in its name."""

import os
from contextlib import suppress

from total_recall.core.workspace import files
from total_recall.core.workspace.projects import GLOBAL

FOLDER = "interrupts"

# After the first session has heard one, the others that are at work hear it too.
_ECHO_SECONDS = 600


def draft(text: str, project: str) -> tuple[str, dict[str, str]]:
    """A file's name and its record. A script that repeats itself fills only one file."""
    id = files.checksum(f"{project} {text}")
    return f"{id}.jsonl", {"id": id, "text": text, "project": project, "key": os.urandom(4).hex()}


class Interrupts:
    def __init__(self, state: str, project: str) -> None:
        self._folder = f"{state}/{FOLDER}"
        # By line: the file's name, and a mark that differs each time that the text is left.
        self._found: dict[str, tuple[str, str]] = {}
        for name in files.names_in(self._folder):
            delivered = name.removesuffix(".jsonl").partition("@")[2]
            if delivered.isdigit() and files.now() - int(delivered) > _ECHO_SECONDS:
                files.remove(f"{self._folder}/{name}")
                continue
            record = files.load(f"{self._folder}/{name}")
            if record.get("text") and record.get("project") in (GLOBAL, project):
                line = f"- “{record['text']}”"
                if not delivered or line not in self._found:
                    self._found[line] = name, f"interrupt@{record.get('key')}"

    def lines(self, marks: set[str]) -> list[str]:
        return [line for line, (_, mark) in self._found.items() if mark not in marks]

    def deliver(self, lines: list[str], marks: set[str]) -> None:
        for name, mark in (self._found[line] for line in lines):
            marks.add(mark)
            if "@" not in name:
                delivered = name.replace(".jsonl", f"@{int(files.now())}.jsonl")
                with suppress(FileNotFoundError):  # another session was quicker
                    os.replace(f"{self._folder}/{name}", f"{self._folder}/{delivered}")
