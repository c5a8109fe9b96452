"""The schedule as a launchd agent or a systemd user timer, in files of our own."""

import contextlib
import json
import os
import plistlib
import re
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

from total_recall.core.errors import Failure
from total_recall.core.outside.programs import ProgramFailed, run_program
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace import files
from total_recall.ops.schedule.command import Installed, Site, parse_command, render_command
from total_recall.ops.schedule.table import TICK

_SECONDS = 30
_PREFIX = "total-recall-"


class Service(ABC):
    name: str
    program: str
    # The first file holds the command.
    endings: tuple[str, ...]

    @abstractmethod
    def _folder(self) -> Path: ...

    @abstractmethod
    def _texts(self, site: Site) -> list[str]: ...

    @abstractmethod
    def _command_in(self, text: str) -> str: ...

    @abstractmethod
    def _load(self, root: Path) -> None: ...

    @abstractmethod
    def _unload(self, root: Path) -> None: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    def is_present(self) -> bool:
        """Without a manager for this user, as in a container or over SSH, nothing can be loaded."""
        return bool(shutil.which(self.program)) and self.is_running()

    def render(self, site: Site) -> list[str]:
        return "".join(self._texts(site)).splitlines()

    def lines(self, root: Path) -> list[str]:
        return "".join(map(read_leniently, self._paths(root))).splitlines()

    def commands(self) -> list[Installed]:
        paths = sorted(self._folder().glob(f"{_PREFIX}*{self.endings[0]}"))
        found = (parse_command(self._command_in(read_leniently(path))) for path in paths)
        return list(filter(None, found))

    def install(self, site: Site) -> None:
        texts = self._texts(site)
        self._unload(site.root)
        for path, text in zip(self._paths(site.root), texts, strict=True):
            files.write(str(path), os.fsencode(text))
        try:
            self._load(site.root)
        except ProgramFailed as error:
            self.remove(site.root)
            raise Failure(
                f"{self.name} refused the schedule ({error}); try `--with cron`"
            ) from None

    def remove(self, root: Path) -> None:
        self._unload(root)
        for path in self._paths(root):
            path.unlink(missing_ok=True)

    def _paths(self, root: Path) -> list[Path]:
        return [self._folder() / f"{_label(root)}{ending}" for ending in self.endings]

    def _call(self, *arguments: object) -> None:
        run_program([self.program, *map(str, arguments)], os.environ, seconds=_SECONDS)

    def _works(self, *arguments: object) -> bool:
        with contextlib.suppress(Failure):
            self._call(*arguments)
            return True
        return False


def _label(root: Path) -> str:
    return _PREFIX + digest(os.path.realpath(root), length=8)


class Launchd(Service):
    name, program, endings = "launchd", "launchctl", (".plist",)
    _DOMAIN = f"gui/{os.getuid()}"

    def is_running(self) -> bool:
        return self._works("print", self._DOMAIN)

    def _folder(self) -> Path:
        return Path.home() / "Library/LaunchAgents"

    def _texts(self, site: Site) -> list[str]:
        job = {
            "Label": _label(site.root),
            "ProgramArguments": ["/bin/sh", "-c", render_command(site, TICK)],
            "StartInterval": TICK.every * 60,
            "RunAtLoad": True,
        }
        return [plistlib.dumps(job).decode()]

    def _command_in(self, text: str) -> str:
        try:
            return str(plistlib.loads(text.encode())["ProgramArguments"][-1])
        except Exception:  # its parser raises all kinds
            return ""

    def _load(self, root: Path) -> None:
        self._call("bootstrap", self._DOMAIN, *self._paths(root))

    def _unload(self, root: Path) -> None:
        self._works("bootout", f"{self._DOMAIN}/{_label(root)}")


class Systemd(Service):
    name, program, endings = "systemd", "systemctl", (".service", ".timer")

    def is_running(self) -> bool:
        return self._works("--user", "show", "--property=Version")

    def _folder(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")

    def _texts(self, site: Site) -> list[str]:
        # Its strings are escaped as JSON's are, and it fills in what follows a single % or $.
        command = json.dumps(render_command(site, TICK), ensure_ascii=False)
        command = re.sub("([%$])", r"\1\1", command)
        head = "[Unit]\nDescription=Total Recall: start the stages that have work\n\n"
        return [
            f"{head}[Service]\nType=oneshot\nExecStart=/bin/sh -c {command}\n",
            f"{head}[Timer]\nOnCalendar=*:0/{TICK.every}\nAccuracySec=10s\nPersistent=true\n\n"
            "[Install]\nWantedBy=timers.target\n",
        ]

    def _command_in(self, text: str) -> str:
        try:
            (written,) = re.findall(r"(?m)^ExecStart=/bin/sh -c (.*)", text)
            return str(json.loads(re.sub(r"([%$])\1", r"\1", written)))
        except ValueError:
            return ""

    def _load(self, root: Path) -> None:
        self._call("--user", "daemon-reload")
        self._call("--user", "enable", "--now", f"{_label(root)}.timer")

    def _unload(self, root: Path) -> None:
        self._works("--user", "disable", "--now", f"{_label(root)}.timer")
