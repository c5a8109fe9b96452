"""Reads the daily health files that some other job writes, one <day>.json each."""

import hashlib
from datetime import date
from typing import NamedTuple

from total_recall.errors import Failure
from total_recall.text.encoding import to_text
from total_recall.text.values import number
from total_recall.workspace.home import Workspace
from total_recall.workspace.records import Record, parse_record


class HealthDay(NamedTuple):
    """0 stands for no measurement."""

    day: date
    sleep_minutes: float
    steps: float
    resting_heart_rate: float
    weight_lbs: float
    # How the shell version recognised an unchanged file.
    shell_hash: str


def read_health_day(workspace: Workspace, day: date) -> HealthDay | None:
    """None if the day has no file."""
    path = workspace.paths.health / f"{day}.json"
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    try:
        record = parse_record(to_text(data))
        if record is None:
            raise ValueError("it is not a JSON object")
        return HealthDay(
            day,
            _measure(record, "sleep", "totalMinutesAsleep"),
            _measure(record, "activity", "steps"),
            _measure(record, "heartRate", "restingHeartRate"),
            _measure(record, "weight", "weight"),
            hashlib.md5(data, usedforsecurity=False).hexdigest(),
        )
    except ValueError as error:
        raise Failure(f"{path} was skipped: {error}; check the job that writes it") from None


def _measure(record: Record, group: str, key: str) -> float:
    fields = record.get(group)
    value = fields.get(key) if isinstance(fields, dict) else None
    measured = number(value or 0, 0, 1e9, -1)
    if measured < 0:
        raise ValueError(f"{group}.{key} is not a number")
    return measured
