"""Tells a run that an urgent event has come. While it holds the lock, no other run can look."""

from collections.abc import Collection

from total_recall.ambient.rumination.journal import STAGE
from total_recall.events.bus import Bus
from total_recall.workspace.home import Workspace


class Doorbell:
    def __init__(self, workspace: Workspace) -> None:
        """Make it before the bus is read."""
        self._bus = Bus(workspace)
        self._least = workspace.settings.thresholds.emergency.importance
        self._size = self._bus_size()
        self._has_rung = False
        # The lines of the bus that the run has read and not yet dealt with.
        self.known: Collection[str] = ()

    def has_rung(self) -> bool:
        if not self._has_rung and (size := self._bus_size()) != self._size:
            self._size = size
            self._has_rung = any(
                event.importance >= self._least and key not in self.known
                for key, event in self._bus.unread(STAGE).events.items()
            )
        return self._has_rung

    def _bus_size(self) -> int:
        return self._bus.path.stat().st_size if self._bus.path.exists() else 0
