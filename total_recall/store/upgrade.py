"""Reads again what format 1's first release has read, which kept less and mistook some origins.

Nothing doubles, since a turn keeps its id. A text that the user has edited stays as it is.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from total_recall.core.text.terms import stems_in
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.store.messages import PASTE_ENDING, Archive, Message

_ALWAYS = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_CORRECTED = ("role", "name", "origin", "type", "text")


class Upgrade:
    def __init__(self, workspace: Workspace, messages: Iterable[Message]) -> None:
        """`messages` are those of all the transcripts. They are read only if any was forgotten."""
        archive = Archive(workspace)
        self._forgotten = set(archive.kept_out())
        # The words that went with the forgotten messages, and are in no other.
        self._lost_words: set[str] = set()
        for message in messages if self._forgotten else ():
            if message.id in self._forgotten:
                self._lost_words |= stems_in(message.text)
        self._ids: set[str] = set()
        self._prompts: dict[str, Message] = {}
        for message in archive.between(*_ALWAYS):
            self._ids.add(message.id)
            self._lost_words -= stems_in(message.text) if self._lost_words else set()
            if message.role == "user":
                self._prompts[message.id] = message
        self._corrected: list[Message] = []
        self._pastes: list[Message] = []
        self._disowned: list[Message] = []
        self._kept_out: list[str] = []

    def sift(
        self, messages: Iterable[Message], earlier: dict[str, str], read_at: datetime
    ) -> Iterator[Message]:
        """Those to archive. `earlier` fills as they come, and `read_at` is the last reading's end.

        What was passed over then is left out if it goes with something that was forgotten since.
        """
        follows_forgotten = False
        for message in messages:
            if message.id in self._ids or message.id in self._forgotten:
                follows_forgotten = message.id in self._forgotten
                self._correct(message, earlier.pop(message.id, None))
            elif message.type == "wake-up":
                continue
            elif message.timestamp <= read_at and (follows_forgotten or self._is_lost(message)):
                self._kept_out.append(message.id)
            elif (turn := message.id.removesuffix(PASTE_ENDING)) not in self._ids:
                yield message
            elif self._corrected and self._corrected[-1].id == turn:
                self._pastes.append(message)

    def add_to(self, plan: Plan, archive: Archive) -> None:
        archive.amend(plan, self._corrected, _CORRECTED)
        archive.append(plan, self._pastes)
        archive.disown(plan, self._disowned)
        if self._kept_out:
            archive.keep_out(plan, self._kept_out)
        self._corrected, self._pastes, self._disowned, self._kept_out = [], [], [], []

    def _is_lost(self, message: Message) -> bool:
        return bool(self._lost_words) and not self._lost_words.isdisjoint(stems_in(message.text))

    def _correct(self, message: Message, earlier: str | None) -> None:
        if (stored := self._prompts.pop(message.id, None)) is None:
            return
        text = message.text if stored.text == earlier else stored.text
        new = replace(stored, role=message.role, type=message.type, text=text)
        if stored.origin == "user":
            new = replace(new, origin=message.origin, name=message.name)
        if new != stored:
            self._corrected.append(new)
            self._disowned += [new] if new.origin != stored.origin else []
