"""What a host tells us on stdin."""

import json
import os
import select
import sys
import time

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.projects import GLOBAL, KnownProjects

# For an agent that serves as a model, or is run by a script that wants no memory.
OFF_SWITCH = "TOTAL_RECALL_NO_HOOKS"


# A name of its own, which a version that does not know it ignores.
TRIAL = "Trial"

# Each host's names for the moments that we act on, in lower case.
_MOMENTS = {
    "start": ("sessionstart",),
    "prompt": ("userpromptsubmit", "beforeagent"),
    "before tool": ("pretooluse",),
    "after tool": ("posttooluse", "posttoolusefailure", "aftertool"),
    "pause": ("stop", "afteragent", "sessionend"),
    "compaction": ("precompact", "precompress"),
}


class Event:
    def __init__(self, host: str, payload: dict[str, object], known: KnownProjects) -> None:
        if host == "openclaw" and "hook_event_name" not in payload:
            payload = _from_openclaw(payload)
        self.payload = payload
        # Cursor also runs the hooks that are registered for Claude Code.
        self.host = "cursor" if "cursor_version" in payload else host
        self.name = self.text("hook_event_name")
        if not self.name:
            raise BadUsage("the event on stdin has no hook_event_name")
        self.moment = next((key for key in _MOMENTS if self.name.lower() in _MOMENTS[key]), "")
        self.session = self.text("conversation_id") or self.text("session_id")
        roots = payload.get("workspace_roots")
        folder = str(roots[0]) if isinstance(roots, list) and roots else self.text("cwd")
        self.folder = "" if "\0" in folder else folder  # no file system would take it
        self.project = GLOBAL if self.host == "openclaw" else known.project_of(self.folder)
        self.context_key = (
            self.project,
            self.host,
            self.folder if os.path.isabs(self.folder) else "",
        )

    @property
    def takes_answer(self) -> bool:
        return self.host != "cursor" or self.name.lower() in ("sessionstart", "posttooluse")

    @property
    def takes_news(self) -> bool:
        """Cursor takes no answer to a prompt, so its news comes after a tool."""
        return self.takes_answer and (self.host == "cursor" or self.moment in ("start", "prompt"))

    def text(self, *keys: str) -> str:
        """The string under a path of keys, or nothing."""
        value: object = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""


def _from_openclaw(event: dict[str, object]) -> dict[str, object]:
    """Its own event holds its API keys, so nothing but the session's id goes any further."""
    if not event.get("type"):
        return {}
    key, context = str(event.get("sessionKey")), event.get("context")
    # Other people read the replies in these sessions, or wrote the prompt.
    is_shared = any(f":{kind}:" in key for kind in ("group", "channel", "hook"))
    is_start = (event["type"], event.get("action")) == ("agent", "bootstrap") and not is_shared
    session = context.get("sessionId", key) if isinstance(context, dict) else key
    return {"hook_event_name": "SessionStart" if is_start else "Stop", "session_id": session}


def read_payload() -> dict[str, object]:
    """Returns as soon as the object is whole, since not every caller closes stdin."""
    if sys.stdin is None:
        raise BadUsage("expected a JSON object on stdin, which is closed")
    stdin, data = sys.stdin.fileno(), bytearray()
    deadline = time.monotonic() + limits.HOOK_INPUT_SECONDS
    while _is_ready(stdin, deadline - time.monotonic()) and (chunk := os.read(stdin, 2**20)):
        data += chunk
        if len(data) > limits.HOOK_INPUT_BYTES:
            raise BadUsage(
                f"the event on stdin is over the limit of {limits.HOOK_INPUT_BYTES >> 20} MB"
            )
        may_be_whole = chunk.rstrip().endswith(b"}") and not _is_ready(stdin, 0)
        if may_be_whole and (payload := _parse(data)) is not None:
            return payload
    if (payload := _parse(data)) is None:
        raise BadUsage(f"expected a JSON object on stdin, and got {len(data):,} other bytes")
    return payload


def _is_ready(descriptor: int, seconds: float) -> bool:
    return seconds >= 0 and bool(select.select([descriptor], [], [], seconds)[0])


def _parse(data: bytearray) -> dict[str, object] | None:
    try:
        value = json.loads(data.decode(json.detect_encoding(data), "replace"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
