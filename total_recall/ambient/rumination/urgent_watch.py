"""Tells a run that an urgent event has come. While it holds the lock, no other run can look."""

from collections.abc import Collection

from total_recall.core.workspace.files import version_of
from total_recall.core.workspace.home import Workspace
from total_recall.store.events.bus import Bus


class UrgentWatch:
    def __init__(self, workspace: Workspace) -> None:
        """Make it before the bus is read."""
        self._bus = Bus(workspace)
        self._least = workspace.settings.thresholds.emergency.importance
        self._version = version_of(self._bus.path)
        self._has_seen_one = False
        # The lines of the bus that the run has read and not yet dealt with.
        self.known: Collection[str] = ()

    def has_seen_one(self) -> bool:
        if not self._has_seen_one and (version := version_of(self._bus.path)) != self._version:
            self._version = version
            self._has_seen_one = any(
                event.importance >= self._least and key not in self.known
                for key, event in self._bus.unread().events.items()
            )
        return self._has_seen_one
