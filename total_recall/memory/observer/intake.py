"""Reads transcripts one after another, and commits their messages in batches."""

import sqlite3
from collections.abc import Collection, Iterator
from functools import cached_property

from total_recall.agents.transcripts import HOSTS, Host, chat, detect, packaged_hosts
from total_recall.agents.transcripts.transcript import TOO_LONG, Transcript
from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure
from total_recall.core.text.display import first_few
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.store.capture.screening import messages_of
from total_recall.store.capture.sources import DATABASES, Cursors
from total_recall.store.lessons import runs
from total_recall.store.lessons.signatures import WAITING
from total_recall.store.messages.archive import Archive
from total_recall.store.messages.message import Message

_BATCH_MESSAGES = 10_000
_BATCH_CHARACTERS = 8_000_000


class Intake:
    """A file's cursor is committed with its last messages.

    After an interruption the file that was open is read again, and its ids keep out repeats.
    """

    def __init__(self, workspace: Workspace, cursors: Cursors, named: Collection[str]) -> None:
        """`named` are the paths that the user typed."""
        self.files = self.messages = self.skipped_lines = 0
        self.errors: list[str] = []
        self.unsaved: list[Message] = []
        self._workspace = workspace
        self._cursors = cursors
        self._named = named
        self._archive = Archive(workspace)
        self._projects = Projects(workspace)
        self._shell_run = parse_time(read_text(workspace.paths.memory / ".observer-last-run"))
        self._unknown: list[str] = []
        self._batch: list[Message] = []
        self._runs: list[runs.Run] = []
        self._characters = 0
        self._observed: set[str] = set()

    def read(self, path: str, version: str, host: Host | None) -> None:
        for message in self._messages(path, version, host):
            is_full = len(self._batch) >= _BATCH_MESSAGES or self._characters >= _BATCH_CHARACTERS
            if is_full and not message.is_pasted and not self._workspace.dry_run:
                self._commit()  # never between a turn and its paste
            if self._shell_version_observed(message, path):
                self._observed.add(message.id)
            self._batch.append(message)
            self._characters += len(message.text)

    def finish(self) -> None:
        self._commit()
        if self._unknown:
            self._workspace.warn(f"left out, in no known format: {first_few(self._unknown)}")

    def _messages(self, path: str, version: str, host: Host | None) -> Iterator[Message]:
        transcript = Transcript(self._workspace, path, self._cursors.state(path))
        try:
            with transcript:
                host = host or next((h for h in self._packaged if h.recognises(transcript)), None)
                if host is None or host.NAME == chat.NAME:
                    host = detect(transcript) or host
                if host is None:
                    self._refuse(transcript)
                    return
                learning = self._runs if self._workspace.settings.hooks.lessons else None
                yield from messages_of(transcript, host, self._projects, learning)
        except OSError as error:
            self.errors.append(f"{path}: {error.strerror or error}; check that you can read it")
        except (ValueError, sqlite3.Error) as error:
            self.errors.append(f"{path}: {error}; if this lasts, repair it or move it away")
        except Failure as error:
            self.errors.append(f"{path}: {error}")
        else:
            self.files += 1
            self._cursors.advance(path, version, transcript.state)
        if skipped := transcript.skipped:
            self.skipped_lines += len(skipped)
            self._workspace.warn(f"{path}: skipped {len(skipped):,}: {first_few(skipped)}")

    @cached_property
    def _packaged(self) -> list[Host]:
        return list(packaged_hosts(self._workspace, self._workspace.warn))

    def _refuse(self, transcript: Transcript) -> None:
        if not transcript.head and not transcript.has_overlong_line:
            return  # its writer has only just made it
        if transcript.path not in self._named:
            self._unknown.append(transcript.path)
            return
        if transcript.has_overlong_line:
            raise ValueError(f"a line {TOO_LONG}")
        known = ", ".join(sorted(host.NAME for host in HOSTS))
        self.errors.append(
            f"{transcript.path}: unknown format; the known ones are {known}. "
            'Chat JSONL has one {"role": …, "content": …} on each line'
        )

    def _shell_version_observed(self, message: Message, path: str) -> bool:
        """It read only OpenClaw's JSONL."""
        if self._shell_run is None or message.host != "openclaw" or path.endswith(DATABASES):
            return False
        return message.timestamp <= self._shell_run

    def _commit(self) -> None:
        plan = Plan()
        new = self._archive.add(plan, self._batch)
        unobserved = [each for each in new if each.id not in self._observed]
        self._archive.enqueue(plan, unobserved)
        waiting = self._workspace.paths.state / WAITING / runs.new_file_name()
        plan.append_records(waiting, (run.to_record() for run in self._runs))
        self._runs.clear()
        self._cursors.save(plan)
        self._workspace.commit(plan)
        self.messages += len(new)
        self.unsaved += unobserved if self._workspace.dry_run else []
        self._batch, self._characters, self._observed = [], 0, set()
