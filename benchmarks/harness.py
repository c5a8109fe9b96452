"""A scratch installation to measure, and ways to time it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

PROGRAM = str(Path(sys.executable).with_name("total-recall"))
BARE_PYTHON = (sys.executable, "-c", "pass")


class Run(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float
    cpu_seconds: float


class Scratch:
    """A home folder of its own with a new workspace, and a cleaned environment."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.workspace = home / ".total-recall"
        self.variables = {"HOME": str(home), "PATH": "/usr/bin:/bin", "TZ": "UTC"}
        self.run("init")

    def send_alerts_to(self, url: str) -> None:
        with (self.workspace / "config" / "aie.yaml").open("a") as settings:
            settings.write(f"notifications: {{webhook: {{enabled: true, url: '{url}'}}}}\n")

    def run(self, *args: object, input: str = "") -> Run:
        return self.execute([PROGRAM, *map(str, args)], input)

    def execute(self, command: Sequence[str], input: str = "") -> Run:
        with tempfile.TemporaryFile("w+") as stdin, tempfile.TemporaryFile("w+") as stdout:
            stdin.write(input)
            stdin.seek(0)
            started = time.perf_counter()
            process = subprocess.Popen(
                command, stdin=stdin, stdout=stdout, env=self.variables, cwd=self.home
            )
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            stdout.seek(0)
            unit = 2**20 if sys.platform == "darwin" else 2**10
            cpu = usage.ru_utime + usage.ru_stime
            return Run(stdout.read(), seconds, usage.ru_maxrss / unit, cpu)

    def against_bare_python(self, commands: Sequence[Sequence[object]]) -> tuple[float, float]:
        """The commands' median seconds, and its ratio to `python -c pass` run in turn with them."""
        bare, ours = [], []
        for args in commands:
            bare.append(self.execute(BARE_PYTHON).seconds)
            ours.append(self.run(*args).seconds)
        return statistics.median(ours), statistics.median(ours) / statistics.median(bare)


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder:
        yield Scratch(Path(folder))
