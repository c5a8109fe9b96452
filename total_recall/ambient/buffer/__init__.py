"""The preconscious buffer: the few things that an agent should have in mind now."""

from total_recall.ambient.buffer.contents import current_entries

__all__ = ["current_entries"]
