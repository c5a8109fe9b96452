"""Every kind of record, and the files that hold it.

The index, export, import, sync, `forget` and the move of a project all go through these tables.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from total_recall.store.kinds.kind import Kind


# Each kind's class in this package. What says "no" is stored first, so that it holds for the rest.
REFUSALS = {
    "erasure": "logs.Erasures",
    "forgotten": "logs.Forgotten",
    "tombstone": "logs.Rejections",
}
CONTENTS = {
    "message": "messages.Messages",
    "note": "notes.Notes",
    "file": "files.Files",
    "node": "nodes.Nodes",
    "event": "logs.Events",
    "insights": "logs.Insights",
    "reminder": "logs.Reminders",
    "topic": "logs.Topics",
    "move": "logs.Moves",
}
# Those that travel in an export and a sync, and then all.
SHARED_KINDS = REFUSALS | CONTENTS
ALL_KINDS = SHARED_KINDS | {"proposal": "files.Proposals"}


@cache
def kind_named(name: str) -> "Kind":
    """Load a kind. Each brings its parsers, which most commands do not need."""
    module, _, kind = ALL_KINDS[name].partition(".")
    made: Kind = getattr(import_module(f"{__name__}.{module}"), kind)(name)
    return made
