"""When each stage runs. `tick`, `run`, crontab.example and `doctor` read this one table."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

from total_recall.core.settings.sections import Settings
from total_recall.core.workspace.home import Workspace

_MINUTES_A_DAY = 24 * 60
# A stage takes these while it holds its own lock, so they come last and cannot deadlock.
_SHARED_LOCKS = ("publish", "archive", "consolidation", "vault")


class Job(NamedTuple):
    stage: str
    # In minutes. Under an hour it divides 60; otherwise it is whole hours that divide 24.
    every: int
    # Its first run of the day, in minutes after midnight.
    first: int
    purpose: str
    # Set for a stage's extra run at a time of day.
    trigger: str = ""

    @property
    def name(self) -> str:
        return f"{self.stage}-{self.trigger}" if self.trigger else self.stage

    @property
    def arguments(self) -> list[str]:
        return [self.stage, "--trigger", self.trigger] if self.trigger else [self.stage]

    @property
    def period(self) -> timedelta:
        return timedelta(minutes=self.every)

    def turn_at(self, moment: datetime) -> datetime:
        """The start of its latest turn by the clock of `moment`'s zone, without that zone."""
        wall = moment.replace(tzinfo=None, second=0, microsecond=0)
        return wall - timedelta(minutes=(wall.hour * 60 + wall.minute - self.first) % self.every)

    def cron_times(self) -> str:
        if self.every < 60:
            return f"{_steps(self.first, 59, self.every)} * * * *"
        hour, minute = divmod(self.first, 60)
        if self.every == _MINUTES_A_DAY:
            return f"{minute} {hour} * * *"
        return f"{minute} {_steps(hour, 23, self.every // 60)} * * *"


def _daily(stage: str, hour: int, purpose: str, trigger: str = "") -> Job:
    return Job(stage, _MINUTES_A_DAY, hour * 60, purpose, trigger)


# In pipeline order. No stage starts another, so each ambient stage follows the one before it by a
# minute: an urgent event is an alert three minutes after its sweep, or five at most after `emit`.
JOBS = (
    Job("observer", 15, 10, "Turn new conversations into notes"),
    Job("reflector", 60, 13, "Consolidate the notes once they have grown"),
    _daily("dream", 3, "Expire, sum up and propose"),
    Job("research", 60, 6, "Look up the topics on the agenda"),
    Job("sync", 15, 12, "Exchange memory with your other machines and your team"),
    Job("index", 15, 14, "Embed what is new, for recall"),
    Job("compile", 15, 14, "Write the rules into agents' instruction files"),
    Job("sensor-sweep", 15, 0, "Poll the connectors"),
    _daily("rumination", 7, "Look at the day ahead", "scheduled_morning"),
    _daily("rumination", 19, "Look back on the day", "scheduled_evening"),
    Job("rumination", 3, 1, "Turn new events into insights"),
    Job("ambient-actions", 15, 2, "Ask, learn, draft or remind"),
    Job("preconscious-select", 3, 2, "Choose what matters now"),
    Job("emergency-surface", 3, 0, "Send urgent alerts"),
    Job("buffer-inject", 120, 3, "Tell a live OpenClaw session what changed"),
)

TICK = Job("tick", 3, 0, "Start the stages that are due and have work")

# Each stage's ordinary job.
STAGES = {job.stage: job for job in JOBS if not job.trigger}


def jobs_for(settings: Settings | None = None) -> tuple[Job, ...]:
    """The jobs to schedule. Research is among them only once it is switched on."""
    has_research = settings is not None and settings.research.enabled
    return tuple(job for job in JOBS if job.stage != "research" or has_research)


def _steps(first: int, last: int, step: int) -> str:
    if step == 1:
        return "*"
    return f"{first}-{last}/{step}" if first else f"*/{step}"


@contextmanager
def standstill(workspace: Workspace) -> Iterator[None]:
    """No stage runs meanwhile, or it could write again what it read before.

    Hold the "sync" lock already: that stage comes here too.
    """
    stages = [name for name in STAGES if name != "sync"]
    with ExitStack() as locks:
        for name in (*stages, *_SHARED_LOCKS):
            locks.enter_context(workspace.lock(name))
        yield
