"""`watch`: runs the observer soon after a transcript has changed."""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import watchfiles

from total_recall.agents.hosts import stores
from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Report, Workspace
from total_recall.llm.routes import routes_for
from total_recall.ops.schedule.runner import Children, Outcome
from total_recall.store.transcripts import Cursors, absolute, given_files, stored_files

_SETTLE_SECONDS = 1
_BUSY_SECONDS = 3
# A pause in a conversation, after which a model is asked although little was said.
_PAUSE_SECONDS = 60
_RETRY_SECONDS = 300

# Enough to pass any sensible threshold.
_COUNTED_BYTES = 8 * 2**20

_TICK_MILLISECONDS = 500
# Notifications get lost: on network drives, behind links, and when the kernel's queue overflows.
_RESCAN_SECONDS = 30


class Pace:
    def __init__(self, *, pause: float, cooldown: float, lines: float) -> None:
        self._pause, self._cooldown, self._enough_lines = pause, cooldown, lines
        self._lines = 0
        self._first_write = self._last_write = math.inf
        self._last_run = -math.inf
        self._retry_at = -math.inf  # the first run reads what came while nobody watched

    @classmethod
    def for_built_in_engine(cls) -> "Pace":
        return cls(pause=_SETTLE_SECONDS, cooldown=0, lines=math.inf)

    @classmethod
    def for_model(cls, cooldown: float, lines: int) -> "Pace":
        return cls(pause=min(_PAUSE_SECONDS, cooldown), cooldown=cooldown, lines=lines)

    def wrote(self, lines: int, now: float) -> None:
        self._lines += lines
        self._first_write, self._last_write = min(self._first_write, now), now

    def started(self, now: float) -> None:
        self._lines, self._last_run = 0, now
        self._first_write = self._last_write = self._retry_at = math.inf

    def failed(self, now: float) -> None:
        self._retry_at = now + _RETRY_SECONDS

    def is_due(self, now: float) -> bool:
        if now - self._last_run < self._cooldown:
            return False
        return (
            now >= self._retry_at
            or self._lines >= max(1, self._enough_lines)
            or now - self._last_write >= self._pause
            # A conversation may never pause.
            or now - self._first_write >= max(self._cooldown, _BUSY_SECONDS)
        )


class Transcripts:
    """Those in `paths`, or else those of every host. None of them need exist yet."""

    def __init__(self, workspace: Workspace, paths: Sequence[Path]) -> None:
        self._workspace = workspace
        self._given = [Path(absolute(path)) for path in paths]
        files = self._files()
        self._unread = Cursors(workspace).unread(files)
        self._sizes = {path: _size(path) for path in files}

    def given(self) -> list[Path]:
        """The given paths that exist now."""
        return [path for path in self._given if path.exists()]

    def places(self) -> dict[str, int]:
        """What to listen to, each with its inode: a watch dies with the file that it was put on."""
        roots = self._given or [root for store in stores(self._workspace) for root in store.roots]
        places = {}
        for path in (f"{root}{ending}" for root in roots for ending in ("", "-wal")):
            with contextlib.suppress(OSError):
                places[path] = os.stat(path).st_ino
        return places

    def new_lines(self) -> int:
        """Since the last call. The observer's own test of change decides, so reading is none."""
        before, self._unread = self._unread, Cursors(self._workspace).unread(self._files())
        return sum(self._count(path) for path, _ in self._unread.items() - before.items())

    def _files(self) -> list[str]:
        if not self._given:
            return list(stored_files(self._workspace).files)
        layout = self._workspace.paths
        own = (f"{layout.memory}{os.sep}", f"{layout.logs}{os.sep}")
        try:
            return [path for path in given_files(self.given()) if not path.startswith(own)]
        except (BadUsage, OSError):  # the observer will say what is wrong
            return []

    def _count(self, path: str) -> int:
        """A change to a database, or a rewrite, counts as one line."""
        start, self._sizes[path] = self._sizes.get(path, 0), _size(path)
        if path.endswith(".jsonl"):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                file.seek(start)
                return max(1, file.read(_COUNTED_BYTES).count(b"\n"))
        return 1


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def watch(workspace: Workspace, paths: Sequence[Path], show: Callable[[str], None]) -> Report:
    with workspace.lock("watch", wait=False) as held:
        if not held:
            raise Failure(f"`total-recall watch` is already at work on {workspace.root}")
        with Children(workspace.root) as children:
            _serve(workspace, paths, children, show)
    return Report("Stopped.", {"stopped": True})


def _serve(
    workspace: Workspace, paths: Sequence[Path], children: Children, show: Callable[[str], None]
) -> None:
    transcripts, pace, scanned = Transcripts(workspace, paths), _pace(workspace), time.monotonic()
    for path in paths:
        if not path.exists():
            workspace.warn(f"{path} does not exist; it is watched as soon as it does")
    show(f"Watching {counted(len(transcripts.places()), 'place')}. Ctrl-C stops it.")
    # --flush waits for an observer that cron started, which may be past the new messages.
    arguments = ["observer", "--flush", *["--dry-run"] * workspace.dry_run]
    for has_changed in _ticks(workspace, transcripts):
        now = time.monotonic()
        if children.stopping:
            return
        if has_changed or now - scanned > _RESCAN_SECONDS:
            scanned = now
            if lines := transcripts.new_lines():
                pace.wrote(lines, now)
        for outcome in children.collect():
            show(f"{workspace.now().astimezone(workspace.zone):%H:%M}  {_summary(outcome)}")
            if outcome.exit_code:
                pace.failed(now)
        given = transcripts.given()
        if pace.is_due(now) and not children.is_running("observer") and (given or not paths):
            pace.started(now)
            children.start("observer", [*arguments, *map(str, given)])


def _summary(outcome: Outcome) -> str:
    """Without the word that --flush adds for scripts."""
    return re.sub(r"(?m)\n[A-Z_]+$", "", outcome.output) or "The observer failed."


def _pace(workspace: Workspace) -> Pace:
    if not routes_for(workspace, "observer"):
        return Pace.for_built_in_engine()
    settings = workspace.settings.watch
    return Pace.for_model(settings.cooldown_seconds, settings.line_threshold)


def _ticks(workspace: Workspace, transcripts: Transcripts) -> Iterator[bool]:
    """Twice a second, whether a file may have changed. Places may come and go meanwhile."""
    polling = None
    while True:
        places = transcripts.places()
        listener = watchfiles.watch(
            *filter(_is_utf8, places),
            watch_filter=None,
            debounce=_TICK_MILLISECONDS,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            force_polling=polling,
            ignore_permission_denied=True,
        )
        try:
            for number, changes in enumerate(listener):
                yield bool(changes) or number == 0  # something may have come before we listened
                if transcripts.places() != places:
                    break
        except FileNotFoundError:
            yield True
        except (OSError, RuntimeError) as error:
            if polling:
                raise
            workspace.warn(f"no notifications of changes ({explain(error)}); polling instead")
            polling = True


def _is_utf8(place: str) -> bool:
    """watchfiles takes no other name. The rescan finds what is written there."""
    return place.encode(errors="replace").decode() == place
