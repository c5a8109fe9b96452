"""Our lines in a crontab: how they are written, and how they are known again."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.ops.schedule.table import Job, jobs_for

# Tells a stage that nobody is watching, so it must not start a download.
SCHEDULED = "TOTAL_RECALL_SCHEDULED"

_HEADING = "# total-recall schedule for "
_EXAMPLE_HEAD = """\
# Total Recall's schedule, for an example user. `total-recall schedule install` adds these lines to
# your crontab with your own paths, and `total-recall schedule` prints them.
#
# A stage logs to logs/<stage>.log. What its latest run wrote to stderr is in logs/cron/, so cron
# sends no mail. Written by `make generated`.
"""


class Site(NamedTuple):
    """All that a line says about one installation and one workspace."""

    python: str
    root: Path
    logs: Path
    variables: Mapping[str, str]
    # How far cron's clock is ahead of the user's.
    shift: timedelta = timedelta()


class Installed(NamedTuple):
    """One of our lines, read back."""

    root: Path
    python: str
    arguments: list[str]
    variables: dict[str, str]


def program(python: str = sys.executable) -> list[str]:
    # Without -P, a json.py or a total_recall/ in the current folder would be imported.
    return [python, "-P", "-m", "total_recall"]


def trace_path(logs: Path, job: Job) -> Path:
    """Holds the stderr of cron's latest try, even one that could not start Python."""
    return logs / "cron" / f"{job.name}.stderr"


def render_block(site: Site, jobs: Iterable[Job]) -> list[str]:
    return [f"{_HEADING}{site.root}", *(_render_line(site, job) for job in jobs)]


def render_example() -> str:
    root = Path("/home/ana/.total-recall")
    site = Site("/home/ana/total-recall/.venv/bin/python", root, root / "logs", {})
    return _EXAMPLE_HEAD + "".join(
        f"\n# {job.purpose}\n{_render_line(site, job)}\n" for job in jobs_for()
    )


def parse_line(line: str) -> Installed | None:
    """Its times are not read, so a line is still ours after the user has changed them."""
    if f"{SCHEDULED}=1" not in line or line.lstrip().startswith("#"):
        return None
    try:
        words = shlex.split(line.replace("\\%", "%"))
        flag, python = words.index(f"{SCHEDULED}=1"), words.index("-P") - 1
        return Installed(
            Path(words[words.index("cd") + 1]),
            words[python],
            words[python + len(program()) : words.index("--workspace")],
            dict(word.split("=", 1) for word in words[flag + 1 : python]),
        )
    except (ValueError, IndexError):
        return None


def belongs_to(root: Path, line: str) -> bool:
    if line.startswith(_HEADING):
        named = Path(line.removeprefix(_HEADING).rstrip("\r"))
    elif installed := parse_line(line):
        named = installed.root
    else:
        return False
    return os.path.realpath(named) == os.path.realpath(root)


def is_of_shell_version(line: str) -> bool:
    scripts = (
        "observer-agent|reflector-agent|observer-watcher|dream-cycle|sensor-sweep|rumination-engine"
        "|preconscious-select|ambient-actions|emergency-surface|buffer-inject"
    )
    return not line.lstrip().startswith("#") and bool(re.search(rf"\b({scripts})\.sh\b", line))


def _render_line(site: Site, job: Job) -> str:
    logs = site.logs.relative_to(site.root) if site.logs.is_relative_to(site.root) else site.logs
    trace = trace_path(logs, job)
    # Assignments on lines of their own would also reach the user's jobs below ours.
    words = [
        f"{SCHEDULED}=1",
        *(f"{name}={_quote(value)}" for name, value in site.variables.items()),
        *map(_quote, [*program(site.python), *job.arguments]),
    ]
    return (
        f"{job.cron_times(site.shift)} "
        f"cd {_quote(site.root)} && mkdir -p {_quote(trace.parent)} && "
        f'{" ".join(words)} --workspace "$PWD" >/dev/null 2>{_quote(trace)}'
    )


def _quote(value: object) -> str:
    text = str(value)
    if "\n" in text or "\r" in text:
        raise BadUsage(f"a crontab cannot hold the line break in {text!r}; rename it")
    # Cron ends a command at %. Some crons also halve a pair of backslashes, so none may touch.
    return shlex.quote(text).replace("\\", "\\''").replace("%", "\\%")
