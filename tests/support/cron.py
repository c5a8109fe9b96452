"""A stand-in for the `crontab` program, and cron's way of running a line."""

import os
import re
import subprocess

_SCRIPT = """\
#!/bin/sh
here=$(dirname "$0")
if [ -f "$here/refuse$1" ]; then cat "$here/refuse$1" >&2; exit 1; fi
case $1 in
  -l) cat "$here/table" 2>/dev/null || { echo "no crontab for ana" >&2; exit 1; } ;;
  -) cat > "$here/new" && mv "$here/new" "$here/table" || { rm -f "$here/new"; exit 1; } ;;
esac
"""


class Cron:
    def __init__(self, folder):
        self._folder = folder
        self.table = folder / "table"
        folder.mkdir()
        (folder / "crontab").write_text(_SCRIPT)
        (folder / "crontab").chmod(0o755)
        for other in ("launchctl", "systemctl"):  # the developer's own must never be called
            self.add_program(other, "exit 1")
        os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"

    def add_program(self, name, script):
        (self._folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (self._folder / name).chmod(0o755)

    def refuse(self, argument, reason):
        (self._folder / f"refuse{argument}").write_text(reason)

    def line(self):
        lines = self.table.read_text().splitlines()
        return next(line for line in lines if " tick --workspace" in line)

    def fire(self):
        """Run a line in a bare environment. Cron would mail whatever it prints."""
        command = re.split(r"(?<!\\)%", self.line().split(None, 5)[5])[0]
        return run_bare(["/bin/sh", "-c", command.replace("\\%", "%")])


def run_bare(command):
    variables = {"PATH": "/usr/bin:/bin", "HOME": os.environ["HOME"]}
    return subprocess.run(command, env=variables, capture_output=True, text=True)
