"""Time limits, and work that can be given up on."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from total_recall.core.errors import Failure

T = TypeVar("T")


class Deadline:
    """A time limit that all the calls of one job share. It starts when it is made."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    def left(self) -> float:
        return max(0.1, round(self._end - time.monotonic(), 1))


class Job(Generic[T]):
    """Starts at once, on a thread. A pool would wait for a stuck job when the process ends."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._outcome: T | Exception = Failure("it ended without a result")
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> bool:
        """Whether the work has ended."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def result(self) -> T:
        """Return or raise what the work did."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._outcome = work()
        except Exception as error:
            self._outcome = error
