"""One run of a stage."""

import os
from contextlib import ExitStack
from datetime import datetime

from total_recall.core.clock import parse_time


class Run(ExitStack):
    """What is entered on it lasts until the run ends."""

    def __init__(self, stage: str, now: datetime) -> None:
        super().__init__()
        self.id = f"{stage}.{int(now.timestamp())}.{os.urandom(4).hex()}"


def began(run_id: str) -> datetime | None:
    seconds = run_id.rpartition(".")[0].rpartition(".")[2]
    return parse_time(seconds) if seconds.isdecimal() else None
