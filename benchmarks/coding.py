"""A large history of coding sessions, with their commands and output, made from the real ones."""

import json
import lzma
import random
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Any

from benchmarks.chatter import NOW
from benchmarks.datasets import data_files
from benchmarks.harness import Scratch
from benchmarks.histories import STORES

QUESTION = "why did the upload test fail after the migration?"

_SAID = ("text", "content", "message", "command", "cmd")
_OUTPUT = ("tool_result", "function_call_output")
_CHANGED = 0.2
_WORD = re.compile(r"(?<= )[a-z]{5,}(?= )")
_ID = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-)")
_TIME = re.compile(r'(?<=")20\d\d-\d\d-\d\dT[\d:.]+Z(?=")')
# What a record of the archive comes from, near enough to tell when to stop.
_ARCHIVED = re.compile(r'"type": ?"(?:text|(?:agent|user)_message)"|"name": ?"(?:Bash|Edit|exec_c)')


class Memory:
    """An installation that has read such a history."""

    def __init__(self, site: Scratch, messages: int) -> None:
        self.site, self._numbers = site, count(1000)
        write_sessions(site.home, messages)
        site.variables["TOTAL_RECALL_NOW"] = NOW.isoformat()
        self.first_observer = site.run("observer")
        site.run("dream")
        self.message = self.data(
            "recall", "--mode", "keyword", "--kind", "message", "--all-projects", QUESTION
        )[0]
        self.project = self.message["project"]

    def data(self, *args: object) -> Any:
        return json.loads(self.site.run(*args, "--json").output)["data"]

    def name(self) -> str:
        return f"rack {next(self._numbers)}"

    def news(self) -> str:
        return f"The spare cables for {self.name()} are in the cellar."

    def node(self) -> str:
        return str(self.data("remember", self.news())["id"])

    def records(self) -> tuple[int, int]:
        """How many the archive holds, and the bytes of their texts."""
        days = self.site.workspace.glob("memory/sessions/*.jsonl")
        texts = [json.loads(line)["text"] for day in days for line in day.read_bytes().splitlines()]
        return len(texts), sum(len(text.encode()) for text in texts)


def write_sessions(home: Path, messages: int) -> None:
    """Each history again and again, each time in a new project and on earlier days.

    A fifth of the longer words change, so that no text is stored or embedded once for two.
    """
    projects = []
    for copy in count():
        for labels in data_files("sessions/*/labels.json"):
            about, chance = json.loads(labels.read_text()), random.Random(len(projects))
            projects.append(project := home / "work" / f"{labels.parent.name}-{copy}")
            (project / ".git").mkdir(parents=True)
            store = home / STORES[about["host"]] / project.name
            store = store.parent.with_name(project.name) if "claude" in about["host"] else store
            store.mkdir(parents=True)
            files = sorted(labels.with_name("transcripts").iterdir())
            texts = [lzma.decompress(file.read_bytes()).decode() for file in files]
            last = max(time for text in texts for time in _TIME.findall(text))
            shift = NOW - timedelta(days=1 + 7 * len(projects)) - datetime.fromisoformat(last)
            for file, text in zip(files, texts, strict=True):
                moved = _moved(text.replace(about["root"], str(project)), shift, copy)
                (store / _renumbered(file.stem, copy)).write_text("".join(_varied(moved, chance)))
                if (messages := messages - len(_ARCHIVED.findall(text))) <= 0:
                    return


def _moved(text: str, shift: timedelta, copy: int) -> str:
    def later(time: re.Match[str]) -> str:
        return f"{datetime.fromisoformat(time[0]) + shift:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"

    return _renumbered(_TIME.sub(later, text), copy)


def _renumbered(text: str, copy: int) -> str:
    return _ID.sub(lambda id: f"{int(id[0], 16) ^ copy:08x}", text)


def _varied(text: str, chance: random.Random) -> Iterator[str]:
    words = _WORD.findall(text)

    def other(word: re.Match[str]) -> str:
        return chance.choice(words) if chance.random() < _CHANGED else word[0]

    def vary(record: dict[str, Any]) -> dict[str, Any]:
        said = () if record.get("type") in _OUTPUT else _SAID
        return record | {
            key: _WORD.sub(other, record[key]) for key in said if isinstance(record.get(key), str)
        }

    for line in filter(None, text.split("\n")):
        try:
            record = json.loads(line, object_hook=vary)
        except ValueError:
            continue
        yield json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
