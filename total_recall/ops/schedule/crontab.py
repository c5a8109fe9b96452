"""The user's crontab, read and written through the `crontab` program."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.text.display import one_line
from total_recall.ops.schedule.lines import belongs_to

_SECONDS = 60
# How Vixie cron with its descendants, and BusyBox, say that the user has no crontab yet.
_NONE_YET = (b"no crontab for", b"can't open '")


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
