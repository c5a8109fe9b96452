"""The engine that observes when no model is configured. It selects sentences; it writes none."""

from total_recall.memory.engine.selection import select

__all__ = ["select"]
