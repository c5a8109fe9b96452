"""The engine that observes when no model is configured. It selects sentences; it writes none."""

from total_recall.observations.builtin.selection import select

__all__ = ["select"]
