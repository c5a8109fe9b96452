"""When `watch` starts the observer. Times are seconds on any clock that only goes forward."""

import math

_SETTLE_SECONDS = 1
_BUSY_SECONDS = 3
# A pause in a conversation, after which a model is asked although little was said.
_PAUSE_SECONDS = 60
_RETRY_SECONDS = 300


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
