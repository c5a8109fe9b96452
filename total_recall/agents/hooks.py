"""Each host's hook protocol: the events that it sends, what they mean, and how it is answered.

It stands apart from the hosts' modules because every hook loads it, and must load nothing slow.
"""

# ruff: noqa: RUF012 (ClassVar would load `typing`)

import json
import os
import re
import select
import sys
import time
from collections.abc import Callable

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.projects import GLOBAL, KnownProjects

# For an agent that serves as a model, or is run by a script that wants no memory.
OFF_SWITCH = "TOTAL_RECALL_NO_HOOKS"

# A name of its own, which a version that does not know it ignores.
TRIAL = "Trial"

# Their conversations are about the user's life, whatever folder they run in.
GLOBAL_HOSTS = ("openclaw",)

_EXIT_CODE = r"(?m)^Exit [Cc]ode:? (\d{1,3})$"

# Each host's names for the moments that we act on, in lower case.
_MOMENTS = {
    "start": ("sessionstart",),
    "prompt": ("userpromptsubmit", "beforeagent", "preinvocation"),
    "before tool": ("pretooluse",),
    "after tool": ("posttooluse", "posttoolusefailure", "aftertool"),
    "pause": ("stop", "afteragent", "sessionend"),
    "compaction": ("precompact", "precompress"),
}


class Event:
    """One event, as Claude Code means it. The other hosts' classes say where they differ."""

    host = "claude-code"
    # The events to register, each with its matcher. An empty matcher is left out.
    events: dict[str, str] = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash",
        "PostToolUse": "Bash|Edit|MultiEdit|Write|NotebookEdit",
        "PostToolUseFailure": "Bash",
        "Stop": "",
        "PreCompact": "",
        "SessionEnd": "",
    }
    # Whether the agent still has on its next turn what it is told now.
    remembers = True
    # Whether context that is given at the start of a session lasts.
    keeps_start = True
    # Whether its events tell how a command ended. If not, the observer reads it in the transcript.
    tells_status = True
    # Whether it takes an answer to a prompt. If not, its news comes after a tool.
    takes_prompt_answer = True
    # A line for the user, where the host shows one.
    notice = ""

    def __init__(self, payload: dict[str, object], known: KnownProjects) -> None:
        self.payload = payload
        self.name = self.text("hook_event_name")
        if not self.name:
            raise BadUsage("the event on stdin has no hook_event_name")
        self.moment = next((key for key in _MOMENTS if self.name.lower() in _MOMENTS[key]), "")
        self.session = self.text("conversation_id") or self.text("session_id")
        roots = payload.get("workspace_roots")
        folder = str(roots[0]) if isinstance(roots, list) and roots else self.text("cwd")
        self.folder = "" if "\0" in folder else folder  # no file system would take it
        self.project = GLOBAL if self.host in GLOBAL_HOSTS else known.project_of(self.folder)
        place = self.folder if os.path.isabs(self.folder) else ""
        self.context_key = (self.project, self.host, place)
        self.takes_answer, self.takes_news = True, self.moment in ("start", "prompt")
        if not self.takes_prompt_answer:
            self.takes_answer = self.name.lower() in ("sessionstart", "posttooluse")
            self.takes_news = self.takes_answer

    def reply(self, text: str) -> dict[str, object] | None:
        """None stands for no output."""
        output = {"hookEventName": self.name, "additionalContext": text}
        notice = {"systemMessage": self.notice} if self.notice else {}
        return {"hookSpecificOutput": output, **notice} if text else None

    def has_lost_context(self, finds_new: Callable[[bytes, str], bool]) -> bool:
        """`finds_new` tells whether a transcript has gained a sign since the last look."""
        return self.moment == "start" and self.text("source") in ("startup", "clear", "compact")

    def exit_status(self, output: str) -> int | None:
        """Of a tool. None if the event does not say, or the command did not run to its end."""
        if not self.tells_status:
            return None
        if self.name.lower() == "posttoolusefailure":
            is_error = self.text("failure_type") == "error"  # not a refusal or a time limit
            written = re.search(_EXIT_CODE, output)
            return int(written[1]) if written else 1 if is_error else None
        code = re.search(r'"exit_?[Cc]ode": ?(\d{1,3})', self.text("tool_output"))
        return int(code[1]) if code else 0

    def text(self, *keys: str) -> str:
        """The string under a path of keys, or nothing."""
        value: object = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""


class _Codex(Event):
    host = "codex"
    events = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PreToolUse": "Bash",
        "PostToolUse": "Bash",
        "Stop": "",
        "PreCompact": "",
        "SessionEnd": "",
    }
    tells_status = False


class _Gemini(Event):
    host = "gemini"
    events = {
        "SessionStart": "",
        "BeforeAgent": "",
        "AfterTool": "run_shell_command|replace|write_file",
        "AfterAgent": "",
        "PreCompress": "",
        "SessionEnd": "",
    }
    # It glues a start's context to the prompt, and drops both when the session resumes.
    keeps_start = False

    def has_lost_context(self, finds_new: Callable[[bytes, str], bool]) -> bool:
        """It announces a compaction before every request. Its transcript shows the real ones."""
        if self.moment == "prompt":
            return finds_new(b"<state_snapshot>", self.text("transcript_path"))
        is_manual = self.moment == "compaction" and self.text("trigger") == "manual"
        return is_manual or super().has_lost_context(finds_new)

    def exit_status(self, output: str) -> int | None:
        written, response = re.findall(_EXIT_CODE, output), self.payload.get("tool_response")
        is_refused = isinstance(response, dict) and response.get("error")
        return int(written[-1]) if written else None if is_refused else 0


class _Cursor(Event):
    host = "cursor"
    events = dict.fromkeys(
        ("sessionStart", "postToolUse", "postToolUseFailure", "stop", "preCompact", "sessionEnd"),
        "",
    )
    takes_prompt_answer = False

    def reply(self, text: str) -> dict[str, object]:
        return {"additional_context": text} if text else {}

    def has_lost_context(self, finds_new: Callable[[bytes, str], bool]) -> bool:
        """Unlike the others, it does not start again after a compaction."""
        return self.moment == "compaction" or super().has_lost_context(finds_new)


class _OpenClaw(Event):
    """Sent by a handler of ours, since its own hooks are JavaScript."""

    host = "openclaw"
    events = dict.fromkeys(("SessionStart", "Stop"), "")
    remembers = tells_status = False

    def __init__(self, payload: dict[str, object], known: KnownProjects) -> None:
        """Its own event holds its API keys, so nothing but the session's id goes any further."""
        if payload.get("type") and "hook_event_name" not in payload:
            key, context = str(payload.get("sessionKey")), payload.get("context")
            # Other people read the replies in these sessions, or wrote the prompt.
            is_shared = any(f":{kind}:" in key for kind in ("group", "channel", "hook"))
            is_start = (payload["type"], payload.get("action")) == ("agent", "bootstrap")
            payload = {
                "hook_event_name": "SessionStart" if is_start and not is_shared else "Stop",
                "session_id": context.get("sessionId", key) if isinstance(context, dict) else key,
            }
        super().__init__(payload, known)


class _Copilot(Event):
    host = "copilot"
    # No PreToolUse: if that hook cannot be started, the tool is denied.
    events = dict.fromkeys(
        ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "PreCompact", "SessionEnd"), ""
    )
    tells_status = False

    def reply(self, text: str) -> dict[str, object] | None:
        """The CLI reads the one key, and VS Code the other."""
        return {"additionalContext": text, **(super().reply(text) or {})} if text else None

    def has_lost_context(self, finds_new: Callable[[bytes, str], bool]) -> bool:
        is_new = self.moment == "start" and self.text("source") != "resume"
        return is_new or self.moment == "compaction"


class _VsCode(_Copilot):
    """It runs the hooks of Copilot CLI, and with a setting those of Claude Code."""

    host = "vscode"
    takes_prompt_answer = False

    def __init__(self, payload: dict[str, object], known: KnownProjects) -> None:
        """The transcript that it names is a copy, in a format of its own."""
        super().__init__(payload | {"transcript_path": ""}, known)


class _Qwen(Event):
    host = "qwen"
    events = {
        "SessionStart": "",
        "UserPromptSubmit": "",
        "PostToolUseFailure": "run_shell_command",
        "Stop": "",
        "PreCompact": "",
        "SessionEnd": "",
    }
    # A start's context is not in the transcript, and so is gone when the session resumes.
    keeps_start = tells_status = False

    def __init__(self, payload: dict[str, object], known: KnownProjects) -> None:
        """It puts a command's output among labelled lines of its own."""
        found = re.search(
            r"(?ms)^Output[^:\n]*: (.*)^(?:Execution )?Error: ", str(payload.get("error"))
        )
        super().__init__(payload | {"error": found[1]} if found else payload, known)


class _Pi(Event):
    """Sent by an extension of ours."""

    host = "pi"
    keeps_start = tells_status = False


class _OpenCode(_Pi):
    host = "opencode"


class _Antigravity(Event):
    """Its one event has no name, and comes before every call of the model."""

    host = "antigravity"
    events = {"PreInvocation": ""}
    keeps_start = False

    def __init__(self, payload: dict[str, object], known: KnownProjects) -> None:
        usual = {
            "hook_event_name": "Later" if payload.get("invocationNum") else "PreInvocation",
            "session_id": payload.get("conversationId"),
            "workspace_roots": payload.get("workspacePaths"),
            "transcript_path": payload.get("transcriptPath"),
        }
        super().__init__(usual | payload, known)

    def reply(self, text: str) -> dict[str, object]:
        return {"injectSteps": [{"ephemeralMessage": text}]} if text else {}

    def has_lost_context(self, finds_new: Callable[[bytes, str], bool]) -> bool:
        return finds_new(b'"CHECKPOINT"', self.text("transcript_path"))


PROTOCOLS = {
    each.host: each
    for each in (
        *(Event, _Codex, _Gemini, _Cursor, _OpenClaw),
        *(_Copilot, _VsCode, _Qwen, _Pi, _OpenCode, _Antigravity),
    )
}


def read_event(host: str, known: KnownProjects) -> Event:
    payload = _read_payload()
    # The editors also run the hooks that are registered for others.
    if "cursor_version" in payload:
        host = "cursor"
    elif "/github.copilot-chat/" in str(payload.get("transcript_path")).lower():
        host = "vscode"
    return PROTOCOLS[host](payload, known)


def _read_payload() -> dict[str, object]:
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
