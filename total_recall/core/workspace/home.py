"""An open workspace: its settings, its clock, its log and its committer."""

import contextlib
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path

from total_recall.core import clock
from total_recall.core.errors import BadSetting, BadUsage
from total_recall.core.settings.files import load_settings
from total_recall.core.text.redact import redact
from total_recall.core.workspace.committer import Committer
from total_recall.core.workspace.layout import Layout
from total_recall.core.workspace.locks import locked
from total_recall.core.workspace.log import write_log
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import KnownProjects, as_folder
from total_recall.core.workspace.records import read_json
from total_recall.core.workspace.root import FORMAT, check_format, root_folder
from total_recall.core.workspace.run import Run
from total_recall.core.workspace.steps import Step, work_out

# Set for the stages of a `run --once` that somebody typed.
BY_HAND = "TOTAL_RECALL_BY_HAND"


def find_root(given: str | Path | None = None) -> Path:
    root = Path(root_folder(given))
    if root.is_file():
        raise BadUsage(f"the workspace {root} is a file; name a folder")
    return root


class Workspace:
    def __init__(self, root: Path, *, name: str = "total-recall", dry_run: bool = False) -> None:
        """`name` is the command at work, and names its log."""
        self.root = root
        self.name = name
        self.dry_run = dry_run
        self.settings, self.settings_file, self.dotenv, self.settings_warnings = load_settings(root)
        self.variables = {**os.environ, **self.dotenv}
        # Cron and `run` say so. Nobody is watching such a run.
        self.is_scheduled = bool(os.environ.get("TOTAL_RECALL_SCHEDULED"))
        self.is_by_hand = not self.is_scheduled or bool(os.environ.get(BY_HAND))
        self.run: Run | None = None  # of the stage at work
        self.zone = self.find_zone(self.settings.profile.timezone, "profile.timezone")
        self.paths = Layout(root, self.settings.paths, self.variables, self.today())
        self.committer = Committer(root, self.paths.state, self.paths.derived)
        self.warnings: list[str] = []
        # What a dry run would have done.
        self.unapplied: list[Step] = []
        # The files that commits have changed, so that the index can follow.
        self.committed: set[Path] = set()
        # The folders that were asked about, so that their repositories can be remembered.
        self.visited: set[str] = set()
        # For those that are gone and were never seen, the remote that a transcript gives.
        self.lost_remotes: dict[str, str] = {}
        self._has_format = check_format(root, self.paths.format)

    def now(self) -> datetime:
        return clock.now()

    def today(self) -> date:
        return self.now().astimezone(self.zone).date()

    def known_projects(self) -> KnownProjects:
        return KnownProjects(read_json(self.paths.checkouts))

    def project_of(self, folder: str | Path) -> str:
        self.visited.add(str(folder))
        return self.known_projects().project_of(folder)

    def project_at(self, typed: str | os.PathLike[str]) -> str:
        """For a folder as a user types it."""
        return self.project_of(as_folder(typed))

    def commit(self, plan: Plan) -> None:
        if self.dry_run:
            self.unapplied += work_out(plan)
        elif plan.changes:
            if not self._has_format:
                plan.write(self.paths.format, f"{FORMAT}\n")
            self.committed.update(self.committer.commit(plan))
            self._has_format = True

    def recover(self) -> None:
        """Finish a commit that a crash cut short. Taking a lock or committing does so too."""
        if not self.dry_run:
            self.committed.update(self.committer.recover())

    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[bool]:
        """Keep a second process from the same job. Yields whether the lock is held."""
        if self.dry_run:
            return contextlib.nullcontext(True)
        return self._lock_and_recover(name, wait)

    def is_locked(self, name: str) -> bool:
        """Whether a process is at this job now. Asking changes no file."""
        if not self.paths.lock(name).exists():
            return False
        with locked(self.paths.lock(name), wait=False) as held:
            return not held

    def log(self, text: str) -> None:
        if not self.dry_run:
            write_log(self.paths.logs, self.name, redact(text))

    def warn(self, text: str) -> None:
        """Report something that did not stop the work: on stderr, in the log and in `status`."""
        text = redact(text)
        if text not in self.warnings:
            self.warnings.append(text)
            print(f"warning: {text}", file=sys.stderr)
            self.log(f"warning: {text}")

    def warn_of_settings(self) -> None:
        for warning in self.settings_warnings:
            self.warn(warning)

    def find_zone(self, name: str, key: str) -> tzinfo:
        """The zone that a setting names, or the machine's if it is empty."""
        if not name:
            return _machine_zone()
        zone = _named_zone(name)
        if zone is not None:
            return zone
        from zoneinfo import available_timezones

        from total_recall.core.text.spelling import suggestion

        known = available_timezones()
        if spelt := next((other for other in known if other.lower() == name.strip().lower()), None):
            return self.find_zone(spelt, key)
        hint = suggestion(name, known) or "; use a name like Europe/Berlin"
        raise BadSetting(f"{self.settings_file}: {key} is {name!r}, which is no time zone{hint}")

    @contextlib.contextmanager
    def _lock_and_recover(self, name: str, wait: bool) -> Iterator[bool]:
        with locked(self.paths.lock(name), wait=wait) as held:
            if held:  # the last holder may have died with its cursor still in the journal
                self.recover()
            yield held


def open_workspace(
    given: str | Path | None = None, *, name: str = "total-recall", dry_run: bool = False
) -> Workspace:
    root = find_root(given)
    if not root.is_dir():
        raise BadUsage(f"there is no workspace at {root}; create it with `total-recall init`")
    return Workspace(root, name=name, dry_run=dry_run)


def _named_zone(name: str) -> tzinfo | None:
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def _machine_zone() -> tzinfo:
    # dateutil knows every system, but is slow to load. Linux and macOS both have this link.
    name = os.environ.get("TZ") or os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    if zone := _named_zone(name.lstrip(":")):
        return zone
    from dateutil.tz import tzlocal

    return tzlocal()
