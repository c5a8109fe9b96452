"""The shell command that every scheduler runs: how it is written, and known again."""

import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.ops.schedule.table import Job

# Tells a stage that nobody is watching, so it must not start a download.
SCHEDULED = "TOTAL_RECALL_SCHEDULED"


class Site(NamedTuple):
    """All that a command says about one installation and one workspace."""

    python: str
    root: Path
    logs: Path
    variables: Mapping[str, str]


class Installed(NamedTuple):
    """One of our commands, read back."""

    root: Path
    python: str
    arguments: list[str]
    variables: dict[str, str]


def program(python: str = sys.executable) -> list[str]:
    # Without -P, a json.py or a total_recall/ in the current folder would be imported.
    return [python, "-P", "-m", "total_recall"]


def trace_path(logs: Path, job: Job) -> Path:
    """Holds the stderr of the scheduler's latest try, even one that could not start Python."""
    return logs / "cron" / f"{job.name}.stderr"


def render_command(site: Site, job: Job, escape: Callable[[str], str] = str) -> str:
    """`escape` gets each quoted word."""

    def quote(value: object) -> str:
        text = str(value)
        if "\n" in text or "\r" in text:
            raise BadUsage(f"a schedule cannot hold the line break in {text!r}; rename it")
        return escape(shlex.quote(text))

    logs = site.logs.relative_to(site.root) if site.logs.is_relative_to(site.root) else site.logs
    trace = trace_path(logs, job)
    # In a crontab, assignments on lines of their own would also reach the user's jobs below ours.
    words = [
        f"{SCHEDULED}=1",
        *(f"{name}={quote(value)}" for name, value in site.variables.items()),
        *map(quote, [*program(site.python), *job.arguments]),
    ]
    return (
        f"cd {quote(site.root)} && mkdir -p {quote(trace.parent)} && "
        f'{" ".join(words)} --workspace "$PWD" >/dev/null 2>{quote(trace)}'
    )


def parse_command(text: str) -> Installed | None:
    try:
        words = shlex.split(text)
        flag, python = words.index(f"{SCHEDULED}=1"), words.index("-P") - 1
        return Installed(
            Path(words[words.index("cd") + 1]),
            words[python],
            words[python + len(program()) : words.index("--workspace")],
            dict(word.split("=", 1) for word in words[flag + 1 : python]),
        )
    except (ValueError, IndexError):
        return None
