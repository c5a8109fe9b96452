"""A workspace: where its files are, and its settings, clock, logs and committer.

Each command has one rotating log, since `logging` is slow to load and cannot rotate across
processes.
"""

import contextlib
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from total_recall.core import clock, limits
from total_recall.core.clock import now, parse_time, stamp
from total_recall.core.errors import BadSetting, BadUsage, Failure, explain
from total_recall.core.settings.reader import load_settings, render_sample
from total_recall.core.settings.sections import Paths
from total_recall.core.text.redact import redact
from total_recall.core.workspace import disk
from total_recall.core.workspace.committer import Committer
from total_recall.core.workspace.disk import locked, open_private
from total_recall.core.workspace.files import FORMAT, check_format, root_folder
from total_recall.core.workspace.plan import Plan, Step, work_out
from total_recall.core.workspace.projects import KnownProjects, as_folder
from total_recall.core.workspace.records import Record, read_json

# Set for the stages of a `run --once` that somebody typed.
BY_HAND = "TOTAL_RECALL_BY_HAND"

_DOTENV = """\
# Secrets and variables, one NAME=value a line. They override the environment.
# To use a model behind any OpenAI-compatible server:
# LLM_BASE_URL=http://127.0.0.1:11434/v1
# LLM_MODEL=qwen3
# LLM_API_KEY=
"""

_QUIET_SECONDS = 0.3


class Report(NamedTuple):
    # For people. A stage's first line is also its summary in the log and in `status`.
    text: str
    # For `--json`.
    data: Any
    # What failed while the rest went on. Any entry makes the exit code 1.
    errors: Sequence[str] = ()
    # More keys of the JSON envelope.
    beside: Mapping[str, Any] = {}


class Layout:
    def __init__(self, root: Path, paths: Paths, variables: Mapping[str, str], today: date) -> None:
        self._variables = variables
        self._names = {"today": today.isoformat(), "workspace": str(root)}
        self.base = root
        self.base = self.resolve(paths.workspace)
        self._names["workspace"] = str(self.base)
        # The shell version's memory loop knew only this variable.
        moved = variables.get("MEMORY_DIR")
        self.memory = self.resolve(moved or paths.memory_dir)
        self._names["memory_dir"] = str(self.memory)
        self.instructions = self.base / "INSTRUCTIONS.md"
        self.observations = self.resolve(
            "{memory_dir}/observations.md" if moved else paths.observations_file
        )
        self.vault = self.resolve(paths.vault)
        self.buffer = self.resolve(paths.preconscious_buffer)
        self.bus = self.resolve(paths.events_bus)
        self.sensor_state = self.resolve(paths.sensor_state_dir)
        self.rumination = self.resolve(paths.rumination_dir)
        self.follow_ups = self.resolve(paths.followups_file)
        self.logs = self.resolve(paths.logs_dir)
        self.health = self.resolve(paths.health_data_dir)
        self.dotenv = self.resolve(paths.env_file)
        self.favorites = self.memory / "favorites.md"
        self.sessions = self.memory / "sessions"
        self.archive = self.memory / "archive"
        # Cursors, queues and locks. Unlike `derived`, this cannot be rebuilt.
        self.state = self.memory / "state"
        self.derived = self.memory / "derived"
        # What `sync` has deleted, as exports.
        self.trash = self.memory / "trash"
        # Working memory as we last saw it, by which a note that has vanished is known.
        self.seen_notes = self.state / "seen-notes.txt"
        self.checkouts = self.state / "checkouts.json"
        self.moves = self.state / "moves.jsonl"
        self.clock = self.state / "clock.json"
        self.format = self.state / "format"
        # What hooks read, and a file that changes whenever that is outdated.
        self.briefs = self.derived / "hooks"
        # Like the briefs, these hold words of memory in other forms, so `forget` removes them all.
        self.told = self.derived / "told"
        self.digests = self.derived / "digests"
        self.briefs_changed = self.derived / "hooks.changed"
        # The ids of messages whose notes are still to be withdrawn.
        self.disowned = self.state / "disowned.txt"
        # The days that the engine has read without the embedding model.
        self.by_words_alone = self.state / "observed-by-words.txt"
        # The ids of messages that wait for a model's budget, and have built-in notes meanwhile.
        self.stood_in_for = self.state / "stood-in-for.txt"
        self.notes_remade = self.state / "notes-remade"
        self.shell_converted = self.state / "shell-version-converted"
        self.persona = self.memory / "persona.md"
        # Markdown, so that `undo` takes a night's keys back together with its lines.
        self.persona_keys = self.state / "persona-keys.md"
        self.proposals = self.memory / "dream-staging"
        self.rejected_proposals = self.state / "rejected-proposals.txt"
        # The ids of the notes whose summary was forgotten.
        self.summarised = self.state / "summarised.txt"
        self.conflicts = self.memory / "inbox" / "conflicts"
        self.tombstones = self.memory / "tombstones.jsonl"
        self.erasures = self.state / "erasures.jsonl"
        self.forgotten = self.state / "forgotten.txt"
        # Where events go that are pruned from the bus while something cites them.
        self.cited = self.bus.with_name("cited.jsonl")
        self.agenda = self.state / "agenda.json"
        # Digests of the addresses that the user writes to.
        self.correspondents = self.sensor_state / "correspondents.txt"
        self.reminders = self.rumination / "reminders.jsonl"
        self.alert_marks = self.rumination / "alert-marks.jsonl"
        self.drafts = self.rumination / "drafts"
        self.topics = self.memory / "research-agenda.jsonl"

    def daily_note(self, day: date) -> Path:
        return self.memory / f"{day}.md"

    def archived_notes(self, day: date) -> Path:
        return self.archive / "observations" / f"{day}.md"

    def chunks(self, day: date) -> Path:
        return self.archive / "chunks" / f"{day}.md"

    def dream_log(self, day: date) -> Path:
        return self.memory / "dream-logs" / f"{day}.md"

    def lock(self, name: str) -> Path:
        return self.state / "locks" / f"{name}.lock"

    def database(self, name: str) -> Path:
        return self.derived / f"{name}.sqlite"

    def resolve(self, written: str) -> Path:
        """A path as the settings write it. Braces that name nothing are ordinary characters."""
        if "$" in written:
            written = re.sub(
                r"\$(\w+)", lambda match: self._variables.get(match[1], match[0]), written
            )
        for name, value in self._names.items():
            written = written.replace(f"{{{name}}}", value)
        return Path(os.path.normpath(self.base / os.path.expanduser(written)))

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.base) if path.is_relative_to(self.base) else path)


def write_log(folder: Path, name: str, text: str) -> None:
    """`text` must be redacted. A log that cannot be written never stops the work."""
    path = folder / f"{name}.log"
    with contextlib.suppress(OSError):
        with open(path, "a", encoding="utf-8", errors="replace", opener=open_private) as file:
            file.write(f"[{stamp(now())}] [{name}] {text}\n")
            is_full = file.tell() > limits.LOG_BYTES
        if is_full:
            _rotate(path)


def _rotate(path: Path) -> None:
    names = [
        path,
        *(path.with_name(f"{path.name}.{number}") for number in range(1, limits.OLDER_LOGS + 1)),
    ]
    for number in reversed(range(limits.OLDER_LOGS)):
        with contextlib.suppress(FileNotFoundError):
            names[number].replace(names[number + 1])


class Run(ExitStack):
    """What is entered on it lasts until the run ends."""

    def __init__(self, stage: str, now: datetime) -> None:
        super().__init__()
        self.id = f"{stage}.{int(now.timestamp())}.{os.urandom(4).hex()}"


def began(run_id: str) -> datetime | None:
    seconds = run_id.rpartition(".")[0].rpartition(".")[2]
    return parse_time(seconds) if seconds.isdecimal() else None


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

        from total_recall.core.text.values import suggestion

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


def run_stage(
    workspace: Workspace, name: str, work: Callable[[], Report], *, wait: bool = False
) -> Report:
    """Run it under its lock, and write its log and its record."""
    with workspace.lock(name, wait=wait) as held:
        if not held:
            return Report(f"SKIPPED_LOCKED: another {name} is running.", {"skipped": "locked"})
        outer = workspace.name, workspace.warnings, workspace.run
        workspace.name, workspace.warnings = name, []
        try:
            with Run(name, workspace.now()) as workspace.run:
                report = work()
        except Exception as error:
            with contextlib.suppress(OSError, Failure):  # the same fault may stop the record
                _record(workspace, Report("", None, [explain(error)]))
            raise
        else:
            _record(workspace, report)
            return report
        finally:
            workspace.name, workspace.warnings, workspace.run = outer


def last_run(workspace: Workspace, name: str) -> Record:
    """`last_run`, `ok`, `summary` and `warnings`; and, once they happened, `last_success`,
    `last_error` and `last_error_at`.
    """
    return read_json(_record_path(workspace, name))


def _record_path(workspace: Workspace, name: str) -> Path:
    return workspace.paths.logs / "runs" / f"{name}.json"


def _record(workspace: Workspace, report: Report) -> None:
    if workspace.dry_run:
        return
    now = stamp(workspace.now())
    summary = redact(report.text.partition("\n")[0])
    record = last_run(workspace, workspace.name)
    record |= {
        "last_run": now,
        "ok": not report.errors,
        "summary": summary,
        "warnings": workspace.warnings[:10],
    }
    if report.errors:
        record |= {"last_error": redact("; ".join(report.errors)), "last_error_at": now}
    else:
        record["last_success"] = now
    for line in filter(None, [summary, *(f"error: {error}" for error in report.errors)]):
        workspace.log(line)
    plan = Plan()
    plan.write_json(_record_path(workspace, workspace.name), record)
    workspace.commit(plan)


def create(workspace: Workspace) -> list[str]:
    """Add whichever files are missing, and return their names."""
    workspace.recover()
    files = {
        workspace.settings_file: render_sample(),
        workspace.paths.dotenv: _DOTENV,
        workspace.paths.clock: json.dumps({"seen": stamp(workspace.now())}) + "\n",
        workspace.paths.format: f"{FORMAT}\n",
    }
    plan = Plan()
    for path, text in files.items():
        if not path.exists():
            plan.write(path, text)
    created = [workspace.paths.show(path) for path in plan.changes]
    workspace.commit(plan)
    if not workspace.dry_run:
        disk.make_folder(workspace.paths.logs)
        disk.make_folder(workspace.paths.bus.parent)  # so that `>>` works from the start
        workspace.root.chmod(0o700)
    return created


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount done. Quick work shows nothing."""
    started = time.monotonic()
    done = 0
    show: Callable[[int], None] | None = None
    with ExitStack() as stack:

        def advance(amount: int) -> None:
            nonlocal done, show
            done += amount
            if show is None and time.monotonic() - started > _QUIET_SECONDS and sys.stderr.isatty():
                show = _start_bar(stack, label, total)
            if show:
                show(done)

        yield advance


def _start_bar(stack: ExitStack, label: str, total: int) -> Callable[[int], None]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True))
    task = bar.add_task(label, total=total)
    return lambda done: bar.update(task, completed=done)
