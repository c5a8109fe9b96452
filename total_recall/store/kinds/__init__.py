"""Each kind of record: where it lives in a workspace, and how two versions become one."""

from total_recall.store.kinds import files, logs, messages, nodes, notes
from total_recall.store.kinds.kind import DatedKind, Kind

# What says "no" is stored first, so that it holds for the rest.
REFUSALS: dict[str, Kind] = {
    "erasure": logs.Erasures(),
    "forgotten": logs.Forgotten(),
    "tombstone": logs.Rejections(),
}
DATED: dict[str, DatedKind] = {"message": messages, "note": notes}
CONTENTS: dict[str, Kind] = {
    **DATED,
    "file": files,
    "node": nodes,
    "event": logs.Events(),
    "insights": logs.Insights(),
    "reminder": logs.Reminders(),
    "topic": logs.Topics(),
    "move": logs.Moves(),
}
KINDS = REFUSALS | CONTENTS
# Deleting one of these by hand deletes it on the other machines too.
REMOVABLE = frozenset(("note", "file", "node", "insights", "reminder", "topic"))
