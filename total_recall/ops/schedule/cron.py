"""Our lines in the user's crontab: how they are written, known again, installed and removed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import BadUsage, Failure
from total_recall.core.text.display import counted, one_line
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_json
from total_recall.ops.schedule.environment import carried_variables, lost_variables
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

_SECONDS = 60
# How Vixie cron with its descendants, and BusyBox, say that the user has no crontab yet.
_NONE_YET = (b"no crontab for", b"can't open '")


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


class NoCron(Failure):
    code = "no_cron"


def read_crontab() -> list[str]:
    """Its lines. Bytes that are not UTF-8, and carriage returns, survive the way back."""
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
    path = shutil.which("crontab")
    if path is None:
        raise NoCron("there is no `crontab` program; install cron, or use `total-recall run`")
    try:
        # Not a pipe: if we died before filling it, crontab would install an empty table.
        with tempfile.TemporaryFile() as table:
            table.write(text)
            table.seek(0)
            return subprocess.run(
                [path, argument],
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


def show(workspace: Workspace) -> Report:
    block = _block(workspace)
    return Report("\n".join(block), {"lines": block})


def install(workspace: Workspace) -> Report:
    block, before = _block(workspace), read_crontab()
    after = with_block(before, workspace.root, block)
    for line in filter(is_of_shell_version, before):
        workspace.warn(
            f"your crontab also runs the shell version ({line.strip()}); if that is for this "
            "workspace, delete the line with `crontab -e`, or work is done twice"
        )
    data = {"lines": block, "changed": after != before}
    if after == before and (workspace.dry_run or installed_at(workspace)):
        return Report("The schedule is already installed.", data)
    if workspace.dry_run:
        return Report(_preview(before, after), data)
    write_crontab(after)
    plan = Plan()
    plan.write_json(_record_path(workspace), {"installed_at": stamp(workspace.now())})
    workspace.commit(plan)
    jobs = counted(len(jobs_for(workspace.settings)), "cron job")
    return Report(
        f"Installed {jobs} for {workspace.root}.\n`total-recall status` shows how they go.",
        data,
    )


def remove(root: Path, *, dry_run: bool) -> Report:
    """Takes a path, because the workspace may be broken or gone."""
    before = read_crontab()
    after = with_block(before, root, [])
    data = {
        "lines": [line for line in before if belongs_to(root, line)],
        "changed": after != before,
    }
    if after == before:
        return Report(f"No schedule is installed for {root}.", data)
    if dry_run:
        return Report(_preview(before, after), data)
    write_crontab(after)
    return Report(f"Removed the schedule for {root}.", data)


def installed_at(workspace: Workspace) -> datetime | None:
    """From when cron can be expected to have run the stages."""
    return parse_time(read_json(_record_path(workspace)).get("installed_at"))


def _block(workspace: Workspace) -> list[str]:
    if lost := lost_variables(workspace):
        them = "it" if len(lost) == 1 else "them"
        workspace.warn(
            f"only this shell has {', '.join(lost)}, so cron will run without {them}; "
            f"add {them} to {workspace.paths.dotenv}"
        )
    variables = carried_variables(workspace)
    site = Site(sys.executable, workspace.root, workspace.paths.logs, variables, _shift(workspace))
    return render_block(site, jobs_for(workspace.settings))


def _shift(workspace: Workspace) -> timedelta:
    """Cron keeps the system's time, whatever TZ and profile.timezone say."""
    from dateutil.tz import gettz

    now = workspace.now()
    system, user = (
        now.astimezone(zone).replace(tzinfo=None)
        for zone in (gettz("/etc/localtime") or now.tzinfo, workspace.zone)
    )
    return system - user


def _record_path(workspace: Workspace) -> Path:
    return workspace.paths.state / "schedule.json"


def _preview(before: list[str], after: list[str]) -> str:
    return "\n".join(
        [
            "Dry run: nothing was changed. The plan for your crontab:",
            *(f"- {line}" for line in before if line not in after),
            *(f"+ {line}" for line in after if line not in before),
        ]
    )
