"""When it is time to think."""

from collections.abc import Collection
from datetime import UTC, datetime

from total_recall.core.clock import parse_time
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan

TRIGGERS = (
    "sensor_sweep",
    "conversation_end",
    "staleness",
    "scheduled_morning",
    "scheduled_evening",
)


class Pace:
    def __init__(self, workspace: Workspace, trigger: str) -> None:
        self._workspace = workspace
        self._last_run_path = workspace.paths.memory / ".rumination-last-run"
        self._topics_path = workspace.paths.state / "rumination-topics"
        last_run = parse_time(read_text(self._last_run_path)) or datetime.fromtimestamp(0, UTC)
        seconds = (workspace.now() - last_run).total_seconds()
        limits = workspace.settings.thresholds
        # A last run in the future means that the clock was set back.
        is_forced = trigger.startswith("scheduled_") or seconds < 0
        self.is_cooling_down = not is_forced and seconds < limits.rumination_cooldown_seconds
        self.is_stale = is_forced or seconds >= limits.rumination_staleness_seconds

    def has_new(self, topics: set[str]) -> bool:
        """`topics` are digests of what a model would see beside events."""
        return not topics <= set(read_text(self._topics_path).split())

    def note_run(self, plan: Plan, topics: Collection[str] = ()) -> None:
        now = self._workspace.now()
        plan.write(self._last_run_path, f"{int(now.timestamp())}\n")
        if topics:
            plan.write(self._topics_path, "".join(f"{topic}\n" for topic in sorted(topics)))
