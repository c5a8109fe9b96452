"""A temporary folder for one program, and a guard that leaves nothing of either behind."""

import subprocess
import sys
import tempfile
from pathlib import Path

# It acts when its pipe closes, which it also does if we are killed. If we are only stopped, as
# by Ctrl-Z, it acts when the time is up. It has a session of its own, to outlive our group.
_GUARD = """
import os, select, shutil, signal, sys
group = sys.stdin.readline()
if group:
    select.select([sys.stdin], [], [], float(sys.argv[2]))
    try:
        os.killpg(int(group), signal.SIGKILL)
    except OSError:
        pass
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""
_GRACE_SECONDS = 2


class Cell:
    """Give it to `run_program`. The program runs in `empty`, inside the private `folder`."""

    def __init__(self, seconds: float) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="total-recall-"))
        self.empty = self.folder / "empty"
        self._guard = subprocess.Popen(
            [sys.executable, "-IS", "-c", _GUARD, self.folder, str(seconds + _GRACE_SECONDS)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        self.empty.mkdir()

    def __enter__(self) -> "Cell":
        return self

    def __exit__(self, *_: object) -> None:
        self._guard.communicate()

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", errors="replace")
        return path

    def hold(self, group: int) -> None:
        assert self._guard.stdin is not None
        self._guard.stdin.write(b"%d\n" % group)
