"""Announces what stands out in today's and yesterday's health files, each thing once a day."""

from collections.abc import Iterator
from datetime import timedelta

from total_recall.ambient.sensors.fitbit import HealthDay, read_health_day
from total_recall.ambient.sensors.sources import Poll, Source
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.settings.ambient import Fitbit
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Event

# The middle of an event's id, its type, its importance and its payload.
Finding = tuple[str, str, float, Record]


def poll(workspace: Workspace, source: Source, state: Record) -> Poll:
    if not workspace.paths.health.is_dir():
        raise BadSetting(
            f"there is no folder {workspace.paths.health}; "
            "set paths.health_data_dir to where the daily files are written"
        )
    now, today, limits = workspace.now(), workspace.today(), workspace.settings.connectors.fitbit
    events, problems, announced = [], [], {}
    for day in (today - timedelta(days=1), today):
        names = announced[str(day)] = strings(state.get(str(day)))
        try:
            health = read_health_day(workspace, day)
        except Failure as error:
            problems.append(str(error))
            continue
        if health is None:
            continue
        problems += health.problems
        shell_saw_it = state.get(f"fitbit-{day}") == health.shell_hash
        for name, type, importance, payload in _findings(health, limits):
            if name not in names:
                names.append(name)
                id, payload = f"fitbit-{name}-{day}", payload | {"day": str(day)}
                if not shell_saw_it:
                    events.append(Event(id, "fitbit", type, now, importance, payload=payload))
    return Poll(events, announced, problems)


def _findings(health: HealthDay, limits: Fitbit) -> Iterator[Finding]:
    if health.sleep_minutes and health.sleep_minutes >= limits.watch_off_minutes:
        yield from _sleep(health.sleep_minutes, limits)
    if health.steps and health.steps >= limits.steps_milestone:
        steps = {"steps": int(health.steps), "milestone": str(limits.steps_milestone)}
        yield "steps-10k", "steps_milestone", 0.3, steps
    if health.resting_heart_rate > limits.resting_hr_threshold:
        pulse = {
            "resting_hr": round(health.resting_heart_rate),
            "threshold": limits.resting_hr_threshold,
        }
        yield "hr-spike", "resting_hr_spike", 0.6, pulse
    if health.weight_lbs:
        weight = {"weight_lbs": health.weight_lbs, "target": limits.weight_target_lbs}
        yield "weight", "weight_logged", 0.4, weight


def _sleep(minutes: float, limits: Fitbit) -> Iterator[Finding]:
    night = {"sleep_hours": round(minutes / 60, 1), "watch_status": "worn"}
    target = {"target_hours": limits.sleep_target_hours}
    if minutes < limits.watch_uncertain_minutes:
        doubt = {"watch_status": "possibly_short", "note": "the watch may have been taken off"}
        yield "sleep-uncertain", "sleep_poor", 0.4, night | doubt
    elif minutes < limits.short_sleep_minutes:
        yield "sleep-poor", "sleep_poor", 0.7, night | target
    elif minutes > limits.great_sleep_minutes:
        yield "sleep-great", "sleep_great", 0.3, night | target
