"""Archives messages that a program hands over, as if they were lines of chat JSONL."""

from collections.abc import Iterator
from typing import NoReturn

from total_recall.agents.transcripts import chat
from total_recall.agents.transcripts.transcript import Transcript
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.core.workspace.records import Record, read_json
from total_recall.store.capture.privacy import STATE_KEYS
from total_recall.store.capture.screening import messages_of
from total_recall.store.messages.archive import Archive


class _Given(Transcript):
    """No file stands behind it, so nothing reaches the disk before it is redacted."""

    def __init__(self, workspace: Workspace, records: list[Record], state: Record) -> None:
        super().__init__(workspace, str(workspace.root), state)
        self._records = records
        self._place = 0

    def records(self) -> Iterator[Record]:
        for record in self._records:
            self._place += 1
            if parse_time(record["timestamp"]) is None:
                self.skip_line("needs a timestamp like 2031-04-08T09:15:00Z, or none")
            yield record

    def skip_line(self, reason: str) -> NoReturn:
        raise BadUsage(f"message {self._place} {reason}; nothing was added")


def add_messages(workspace: Workspace, records: list[Record]) -> list[str]:
    """The ids of the messages that were new. Each record needs a session and a timestamp."""
    state_file = workspace.paths.state / "cursors" / "api.json"
    with workspace.lock("archive"):
        earlier = read_json(state_file)
        given = _Given(workspace, records, {"sessions": read_json(state_file)})
        plan, archive = Plan(), Archive(workspace)
        new = archive.add(plan, messages_of(given, chat, Projects(workspace)))
        archive.enqueue(plan, new)
        # A <private> span may be closed or repeated in a later call, even in another process.
        open_spans = {
            name: kept
            for name, session in given.state["sessions"].items()
            if (kept := {key: session[key] for key in STATE_KEYS if session.get(key)})
        }
        if open_spans != earlier:
            plan.write_json(state_file, open_spans)
        workspace.commit(plan)
    return [message.id for message in new]
