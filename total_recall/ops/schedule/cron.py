"""Our lines in the user's crontab: how they are written, known again, installed and removed."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.text.display import one_line
from total_recall.ops.schedule.command import (
    SCHEDULED,
    Installed,
    Site,
    parse_command,
    render_command,
)
from total_recall.ops.schedule.table import TICK, Job, jobs_for

_HEADING = "# total-recall schedule for "
_EXAMPLE_HEAD = """\
# Total Recall's schedule, for an example user. With these lines cron starts every stage itself.
# `total-recall schedule install` adds just one, for `tick`, which keeps the same times but starts
# only the stages that have work, and makes up for what a sleeping machine missed.
#
# A stage logs to logs/<stage>.log. What its latest run wrote to stderr is in logs/cron/, so cron
# sends no mail. Written by `make generated`.
"""

_SECONDS = 60
# How Vixie cron with its descendants, and BusyBox, say that the user has no crontab yet.
_NONE_YET = (b"no crontab for", b"can't open '")


def render_block(site: Site) -> list[str]:
    return [f"{_HEADING}{site.root}", _render_line(site, TICK)]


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
    return parse_command(line.replace("\\%", "%"))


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
    def escape(word: str) -> str:
        # Cron ends a command at %. Some crons also halve a pair of backslashes, so none may touch.
        return word.replace("\\", "\\''").replace("%", "\\%")

    return f"{job.cron_times()} {render_command(site, job, escape)}"


# Not `crontab`, which only edits the table.
_SERVICES = frozenset((b"cron", b"crond", b"fcron"))


class Cron:
    name = "cron"

    def is_present(self) -> bool:
        return bool(shutil.which("crontab"))

    def is_running(self) -> bool:
        """In doubt it is: only Linux shows its processes like this, and macOS starts it itself."""
        names = []
        for path in Path("/proc").glob("[0-9]*/comm"):
            with contextlib.suppress(OSError):
                names.append(path.read_bytes().strip())
        return not os.path.exists("/proc/1/comm") or not _SERVICES.isdisjoint(names)

    def render(self, site: Site) -> list[str]:
        return render_block(site)

    def lines(self, root: Path) -> list[str]:
        return [line for line in read_crontab() if belongs_to(root, line)]

    def commands(self) -> list[Installed]:
        return list(filter(None, map(parse_line, read_crontab())))

    def install(self, site: Site) -> None:
        write_crontab(with_block(read_crontab(), site.root, render_block(site)))

    def remove(self, root: Path) -> None:
        write_crontab(with_block(read_crontab(), root, []))


def read_crontab() -> list[str]:
    """Its lines. Bytes that are not UTF-8, and carriage returns, survive the way back."""
    if not shutil.which("crontab"):
        return []
    result = _crontab("-l")
    if result.returncode == 0:
        return os.fsdecode(result.stdout).removesuffix("\n").split("\n") if result.stdout else []
    if any(sign in result.stderr for sign in _NONE_YET) and b"denied" not in result.stderr:
        return []
    raise Failure(
        f"cannot read your crontab ({_reason(result)}), so it was left as it is; "
        "make `crontab -l` work, or use `total-recall run`"
    )


def write_crontab(lines: list[str]) -> None:
    result = _crontab("-", os.fsencode("".join(f"{line}\n" for line in lines)))
    if result.returncode:
        raise Failure(
            f"crontab refused the new lines ({_reason(result)}) and kept the old ones; "
            "`total-recall schedule` prints them, and `total-recall run` needs no cron"
        )


def with_block(lines: list[str], root: Path, block: list[str]) -> list[str]:
    """Put `block` where this workspace's lines were, or else at the end."""
    place = next((n for n, line in enumerate(lines) if belongs_to(root, line)), len(lines))
    return [*lines[:place], *block, *(line for line in lines[place:] if not belongs_to(root, line))]


def _crontab(argument: str, text: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """`run_program` takes no input and tidies its output, where every byte must be kept."""
    try:
        # Not a pipe: if we died before filling it, crontab would install an empty table.
        with tempfile.TemporaryFile() as table:
            table.write(text)
            table.seek(0)
            return subprocess.run(
                ["crontab", argument],
                stdin=table,
                capture_output=True,
                env={**os.environ, "LC_ALL": "C"},
                timeout=_SECONDS,
            )
    except subprocess.TimeoutExpired:
        raise Failure(
            f"`crontab {argument}` did not finish in {_SECONDS} s; see whether it works by hand"
        ) from None


def _reason(result: subprocess.CompletedProcess[bytes]) -> str:
    return one_line(result.stderr.decode(errors="replace")) or f"status {result.returncode}"
