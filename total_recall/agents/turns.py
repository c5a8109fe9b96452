"""What a host's reader yields, and helpers for records that may have any shape."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, Literal, NamedTuple

from total_recall.core.clock import parse_time
from total_recall.core.origin import Origin
from total_recall.core.text.display import digest
from total_recall.core.text.values import at
from total_recall.core.workspace.records import Record

# A wake-up is a machine's prompt whose replies are noise too. A reset starts its session afresh.
# A rewind takes back what came from the time in its text until its own. From "question" on, they
# are the agent's, and each becomes a message of that type.
Kind = Literal[
    "user",
    "assistant",
    "system",
    "wake-up",
    "reset",
    "rewind",
    "question",
    "plan",
    "summary",
    "title",
    "command",
    "edit",  # its text is the file's path
    "commit",
    "pull-request",
    "task",
    "memory",  # a section of the agent's own memory files
]

_UUID_DIGITS = 32

_OPENINGS = (
    "[OpenClaw heartbeat poll]",
    "[OpenClaw exec completion]",
    "[OpenClaw cron wake]",
    "[OpenClaw session event]",
    "[cron:",
    "[Inter-session message]",
    "[Subagent Context]",
    "Follow the heartbeat monitor",
    "Continue the OpenClaw runtime event",
    "A new session was started via",
    "Read HEARTBEAT.md",
    "Pre-compaction memory flush",
)
_SILENCES = ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP")

REWOUND_PROMPTS = 30
_LAST_CHARACTERS = 20_000
_COMMIT = r"(?m)^\[[^\s\]]{1,200}(?: \([\w-]+\)| HEAD)? ([\da-f]{7,40})\] (.{1,200})"
_PULL_REQUEST = r"https://[\w.-]+/[\w./-]{3,200}?/pull/\d+"
_FRONT_MATTER = r"(?s)\A---\n.*?\n---\n"
_HEADING_OR_LINK = r"|#.*|[-*] \[[^\]]*\]\([^)]*\.md\).*"


class Turn(NamedTuple):
    kind: Kind
    text: str = ""
    # With the kind and the text, this identifies the message in every copy of its transcript.
    key: str = ""
    # Whether several messages share the key, so that equal words under it were said twice.
    shares_key: bool = False
    session: str = ""
    message_id: str = ""
    time: object = None  # as the host wrote it
    cwd: str = ""
    remote: str = ""  # of the repository in that folder, if the host recorded it
    name: str = ""
    origin: Origin = "user"  # of a prompt; a reply is always the agent's
    branch: str = ""
    # What a command was for, and how it went. Its status is None if the host does not say.
    purpose: str = ""
    status: int | None = None
    output: str = ""
    # The prompt that an earlier release took it for, from which its id is still made.
    was: str = ""

    def placed(self, session: str, id: str, time: object, cwd: str, branch: str = "") -> "Turn":
        """As part of the record with this id, which gives it a key if it has none."""
        key = self.key or key_of(id, time, session)
        return self._replace(
            session=session, key=key, message_id=id, time=time, cwd=cwd, branch=branch
        )


class Tools(NamedTuple):
    """A host's names for the tools whose calls are kept, and for their arguments."""

    shells: tuple[str, ...]
    editors: tuple[str, ...]
    todo_lists: tuple[str, ...] = ()
    paths: tuple[str, ...] = ("file_path",)
    patch: str = ""  # names the files, if no path does
    purpose: str = "description"
    todo: str = "content"

    def turns(
        self, call: str, tool: object, given: object, status: object = None, output: str = ""
    ) -> Iterator[Turn]:
        """What one call did. Only a shell's status and output count."""
        if tool in self.shells:
            purpose = text_at(given, self.purpose)
            yield from command_turns(call, text_at(given, "command"), status, output, purpose)
        elif tool in self.editors:
            named = [path for key in self.paths if (path := text_at(given, key))]
            yield from edit_turns(call, named[:1] or patched_files(text_at(given, self.patch)))
        elif tool in self.todo_lists:
            for todo in records_at(given, "todos"):
                yield task_turn(text_at(todo, self.todo), todo.get("status"))


def is_unique(id: str) -> bool:
    """Ids like "m1" recur in other sessions. A UUID does not."""
    return len(id) >= _UUID_DIGITS


def key_of(message_id: str, time: object, session: str) -> str:
    """A key that leaves out the session if it can, since resumes and forks change it."""
    return message_id if is_unique(message_id) else f"{message_id} {time or session}"


def text_at(record: Any, *keys: str) -> str:
    value = at(record, *keys)
    return str(value) if type(value) in (str, int, float) else ""


def records_at(record: Any, *keys: str) -> list[Record]:
    value = at(record, *keys)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_parts(content: object) -> list[str]:
    """The prose in a string or a list of parts, without tool calls, thoughts and images."""
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else _prose(part) for part in parts)
    return [text for text in texts if text]


def text_of(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(text_parts(content))


def without_tags(text: str, tags: Collection[str]) -> str:
    """Remove `<tag>…</tag>` spans. One that opens a line and never closes was cut off."""
    for tag in tags:
        if f"<{tag}" in text:
            text = re.sub(rf"(?s)<{tag}\b(?:(?!<{tag}\b).)*?</{tag}>", "", text)
            text = re.sub(rf"(?ms)^<{tag}>.*", "", text)
    return text.strip()


def _prose(part: object) -> str:
    is_text = text_at(part, "type").lower() in ("", "text", "input_text", "output_text")
    return text_at(part, "text") if is_text and not at(part, "thought") else ""


def is_wake_up(prompt: str) -> bool:
    return prompt.lstrip().startswith(_OPENINGS)


def is_silence(reply: str) -> bool:
    return reply.strip(" \n*`.") in _SILENCES


def command_turns(
    call: str, command: str, status: object, output: str, purpose: str = ""
) -> Iterator[Turn]:
    """With the commits and the pull request that its output tells of."""
    if not command.strip():
        return
    code = status if type(status) is int else None
    yield Turn("command", command, key=call, purpose=purpose, status=code, output=output)
    if "git " in command and " commit" in command:
        for made in re.finditer(_COMMIT, output[-_LAST_CHARACTERS:]):
            yield Turn("commit", f"{made[1]} {made[2].strip()}")
    if "pr create" in command:
        yield from pull_request_turns(output[-_LAST_CHARACTERS:])


def pull_request_turns(output: str) -> Iterator[Turn]:
    return (Turn("pull-request", url) for url in re.findall(_PULL_REQUEST, output)[:1])


def task_turn(text: str, status: object) -> Turn:
    is_open = status not in ("completed", "cancelled", "deleted")
    return Turn("task", text and f"[{' ' if is_open else 'x'}] {text}")


def note_time(times: dict[str, int], id: str, moment: datetime | None) -> None:
    """Of the latest prompts, to which the user may rewind."""
    if moment:
        times[digest(id, length=8)] = int(moment.timestamp())
    for old in list(times)[:-REWOUND_PROMPTS]:
        del times[old]


def rewind_turns(parent: str, time: object, state: Record) -> Iterator[Turn]:
    """A prompt that follows the same record as an earlier one has taken its place."""
    if parent:
        times: dict[str, int] = state.setdefault("prompts", {})
        if earlier := times.get(digest(parent, length=8)):
            yield Turn("rewind", str(earlier))
        note_time(times, parent, parse_time(time))


def answer_turns(call: str, question: str, answer: str) -> Iterator[Turn]:
    if question and answer:
        yield Turn("question", question, key=call)
        yield Turn("user", answer, key=f"{call} {question}")


def edit_turns(call: str, paths: list[str]) -> Iterator[Turn]:
    return (Turn("edit", path.strip(), key=f"{call} {path}") for path in paths)


def patched_files(patch: str) -> list[str]:
    return re.findall(r"(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)", patch)


def memory_turns(text: str, cwd: str) -> Iterator[Turn]:
    """Of an agent's own memory file. An edited section is a new message; the old keeps its date.

    Take <private> spans out of the whole file first, since one may run over several sections.
    """
    for section in re.split(r"(?m)^(?=#{1,3} )", re.sub(_FRONT_MATTER, "", text)):
        if not all(re.fullmatch(_HEADING_OR_LINK, line.strip()) for line in section.splitlines()):
            yield Turn("memory", section.strip(), key=cwd, session="memory", cwd=cwd)
