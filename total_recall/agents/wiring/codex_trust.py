"""Whether the user has approved our hooks in Codex. We read its record, and never write it."""

import hashlib
import json
import os
import re
from typing import Literal

from total_recall.agents.wiring.command_hooks import CommandHooks, Found
from total_recall.agents.wiring.editor import Editor, Trace
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import at

Approval = Literal["approved", "unapproved", "switched off", "changed"]


def approvals(hooks: CommandHooks) -> dict[str, Approval]:
    """For each event."""
    settings = hooks.path.with_name("config.toml")
    state = Editor(settings, read_text(settings), Trace()).read(("hooks", "state"), dict)
    # Codex follows links in $CODEX_HOME, but not in ~/.codex.
    names = (hooks.path, os.path.join(os.path.realpath(hooks.path.parent), hooks.path.name))
    results = {}
    for found in hooks.find(read_text(hooks.path)):
        keys = (
            f"{name}:{_event(found)}:{found.position}:{found.position_in_group}" for name in names
        )
        results[found.event] = _approval(found, next(filter(None, map(state.get, keys)), None))
    return results


def _approval(found: Found, record: object) -> Approval:
    if at(record, "enabled") is False:
        return "switched off"
    if not (trusted := at(record, "trusted_hash")):
        return "unapproved"
    return "approved" if trusted == _hash(found) else "changed"


def _event(found: Found) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", found.event).lower()


def _hash(found: Found) -> str:
    matcher = {"matcher": found.group["matcher"]} if found.group.get("matcher") else {}
    identity = {"event_name": _event(found), **matcher, "hooks": [{"async": False, **found.hook}]}
    written = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(written.encode(errors='replace')).hexdigest()}"
