"""`watch`: runs the observer soon after a transcript has changed."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import watchfiles

from total_recall.core.errors import Failure, explain
from total_recall.core.text.display import counted
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.report import Report
from total_recall.llm.routes import routes_for
from total_recall.ops.schedule.children import Children, Outcome
from total_recall.ops.schedule.pace import Pace
from total_recall.ops.schedule.transcripts import Transcripts

_TICK_MILLISECONDS = 500
# Notifications get lost: on network drives, behind links, and when the kernel's queue overflows.
_RESCAN_SECONDS = 30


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
