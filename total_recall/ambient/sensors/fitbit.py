"""Reads the daily health files that some other job writes, one <day>.json each."""

import hashlib
from datetime import date
from typing import NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.encoding import parse_text, read_bytes
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record, parse_record

_MEASURES = (
    "sleep.totalMinutesAsleep",
    "activity.steps",
    "heartRate.restingHeartRate",
    "weight.weight",
)


class HealthDay(NamedTuple):
    """0 stands for no measurement."""

    sleep_minutes: float
    steps: float
    resting_heart_rate: float
    weight_lbs: float
    # How the shell version recognised an unchanged file.
    shell_hash: str
    problems: list[str]


def read_health_day(workspace: Workspace, day: date) -> HealthDay | None:
    """None if the day has no file."""
    path = workspace.paths.health / f"{day}.json"
    try:
        data = read_bytes(path)
    except FileNotFoundError:
        return None
    record = parse_record(parse_text(data, path))
    if record is None:
        raise Failure(f"{path} was skipped: it is not a JSON object; check the job that writes it")
    measured = {name: _measure(record, *name.split(".")) for name in _MEASURES}
    sleep, steps, pulse, weight = (max(value, 0) for value in measured.values())
    problems = [f"{path}: {name} is not a number" for name, value in measured.items() if value < 0]
    checksum = hashlib.md5(data, usedforsecurity=False).hexdigest()
    return HealthDay(sleep, steps, pulse, weight, checksum, problems)


def _measure(record: Record, group: str, key: str) -> float:
    """Negative if it is not a number."""
    return number(_field(_field(record, group), key) or 0, -1, 1e9, -1)


def _field(record: object, name: str) -> object:
    fields = record.items() if isinstance(record, dict) else ()
    return next((value for key, value in fields if key.strip().lower() == name.lower()), None)
