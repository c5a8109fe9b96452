"""Reads transcripts into the archive, a batch at a time."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain

from total_recall.agents.hosts import (
    EXPORTS,
    HOSTS,
    Format,
    Host,
    chat,
    detect,
    packaged_hosts,
    specstory,
)
from total_recall.agents.transcript import TOO_LONG, Transcript
from total_recall.core.clock import parse_time
from total_recall.core.errors import Failure
from total_recall.core.text.display import first_few
from total_recall.core.text.encoding import read_text
from total_recall.core.workspace.home import Workspace, progress
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.privacy import Projects
from total_recall.store.intake import Findings, messages_of
from total_recall.store.lessons.runs import new_file_name
from total_recall.store.lessons.signatures import WAITING
from total_recall.store.messages import Archive, Message
from total_recall.store.transcripts import DATABASES, Cursors, in_reading_order
from total_recall.store.upgrade import Upgrade

_BATCH_MESSAGES = 10_000
_BATCH_CHARACTERS = 8_000_000


class Intake:
    """A file's cursor is committed with its last messages.

    After an interruption the file that was open is read again, and its ids keep out repeats.
    """

    def __init__(self, workspace: Workspace, cursors: Cursors, named: Collection[str]) -> None:
        """`named` are the paths that the user typed."""
        self.messages = self.actions = self.skipped_lines = 0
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
        self._findings = Findings([] if workspace.settings.hooks.lessons else None)
        self._upgrade: Upgrade | None = None
        self._characters = 0
        self._observed: set[str] = set()
        self._sessions_near: dict[datetime, set[str]] = {}

    def read_all(self, versions: dict[str, str], hosts: Mapping[str, Host | None]) -> None:
        if outdated := {path: at for path in versions if (at := self._cursors.outdated(path))}:
            readings = (self._quietly(path, hosts[path]) for path in outdated)
            self._upgrade = Upgrade(self._workspace, chain.from_iterable(readings))
        with progress("Reading transcripts", len(versions)) as advance:
            for path in in_reading_order(versions):
                self._read(path, versions[path], hosts[path], outdated.get(path))
                advance(1)
        self._commit()
        if self._unknown:
            self._workspace.warn(f"left out, in no known format: {first_few(self._unknown)}")

    def _read(self, path: str, version: str, host: Host | None, read_at: datetime | None) -> None:
        """`read_at` is given if an earlier release has read the file up to that time."""
        earlier = self._findings.earlier = {} if read_at else None
        messages = self._messages(path, version, host)
        if self._upgrade and read_at and earlier is not None:
            messages = self._upgrade.sift(messages, earlier, read_at)
        for message in messages:
            is_full = len(self._batch) >= _BATCH_MESSAGES or self._characters >= _BATCH_CHARACTERS
            if is_full and not message.is_pasted and not self._workspace.dry_run:
                self._commit()  # never between a turn and its paste
            if self._shell_version_observed(message, path):
                self._observed.add(message.id)
            self._batch.append(message)
            self._characters += len(message.text)

    def _messages(self, path: str, version: str, host: Format | None) -> Iterator[Message]:
        transcript = Transcript(self._workspace, path, self._cursors.state(path))
        try:
            with transcript:
                if (host := self._host_of(transcript, host)) is None:
                    self._refuse(transcript)
                    return
                is_first, found = not transcript.state, 0
                for message in messages_of(transcript, host, self._projects, self._findings):
                    found += 1
                    if not self._is_copy(host, message):
                        yield message
                if is_first and not found:
                    self._say_why_empty(transcript, host)
        except OSError as error:
            self.errors.append(f"{path}: {error.strerror or error}; check that you can read it")
        except (ValueError, sqlite3.Error) as error:
            self.errors.append(f"{path}: {error}; if this lasts, repair it or move it away")
        except Failure as error:
            self.errors.append(f"{path}: {error}")
        else:
            self._cursors.advance(path, version, transcript.state)
        if skipped := transcript.skipped:
            self.skipped_lines += len(skipped)
            self._workspace.warn(f"{path}: skipped {len(skipped):,}: {first_few(skipped)}")

    def _quietly(self, path: str, host: Format | None) -> Iterator[Message]:
        """The proper reading reports what is wrong with it."""
        with (
            suppress(OSError, ValueError, Failure, sqlite3.Error),
            Transcript(self._workspace, path, {}) as transcript,
        ):
            if host := self._host_of(transcript, host):
                yield from messages_of(transcript, host, self._projects)

    def _is_copy(self, host: Format, message: Message) -> bool:
        """SpecStory saves sessions that we may have read from the agent itself."""
        if host.NAME != specstory.NAME:
            return False
        day = message.timestamp.replace(hour=0, minute=0, second=0, microsecond=0)
        if day not in self._sessions_near:
            near = self._archive.between(day - timedelta(days=1), day + timedelta(days=2))
            self._sessions_near[day] = {one.session for one in near if one.host != host.NAME}
        return message.session in self._sessions_near[day]

    def _host_of(self, transcript: Transcript, host: Format | None) -> Format | None:
        host = host or next((one for one in self._packaged if one.recognises(transcript)), None)
        return detect(transcript) or host if host is None or host.NAME == chat.NAME else host

    def _say_why_empty(self, transcript: Transcript, host: Format) -> None:
        """Stores are full of such files, so the user is told only of one that they named."""
        state = transcript.state
        sessions = state.get("sessions", {}).values()
        if state.get("subagent"):
            reason = "it is a subagent's"
        elif any("own_call" in one or "woken" in one for one in sessions):
            reason = "its prompts came from a program"
        elif sessions:
            reason = "all of it is private, rejected or in an excluded project"
        else:
            reason = f"read as {host.NAME}, it holds no prompt and no reply"
        is_named = transcript.path in self._named and not transcript.skipped
        tell = self._workspace.warn if is_named else self._workspace.log
        tell(f"{transcript.path} gave no message: {reason}")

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
        known = ", ".join(sorted(host.NAME for host in (*HOSTS, *EXPORTS)))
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
        plan, findings = Plan(), self._findings
        if self._upgrade:
            self._upgrade.add_to(plan, self._archive)
        new = self._archive.add(plan, self._with_rewinds(plan))
        unobserved = [each for each in new if each.id not in self._observed and each.is_dialogue]
        self._archive.enqueue(plan, unobserved)
        if findings.runs:
            waiting = self._workspace.paths.state / WAITING / new_file_name()
            plan.append_records(waiting, (run.to_record() for run in findings.runs))
            findings.runs.clear()
        self._cursors.save(plan)
        self._workspace.commit(plan)
        done = sum(bool(message.type) for message in new)
        self.messages += len(new) - done
        self.actions += done
        self.unsaved += unobserved if self._workspace.dry_run else []
        self._batch, self._characters, self._observed = [], 0, set()

    def _with_rewinds(self, plan: Plan) -> list[Message]:
        """The batch, with what was taken back marked. What is archived already is marked too."""
        rewinds, self._findings.rewinds = self._findings.rewinds, []
        archived = {
            message.id: replace(message, rewound=True)
            for rewind in rewinds
            for message in self._archive.between(rewind.start, rewind.end)
            if rewind.covers(message) and not message.rewound
        }
        self._archive.amend(plan, archived.values(), ("rewound",))
        self._archive.disown(plan, archived.values())
        sessions = {rewind.session for rewind in rewinds}
        return [
            replace(message, rewound=True)
            if message.session in sessions and any(rewind.covers(message) for rewind in rewinds)
            else message
            for message in self._batch
        ]
