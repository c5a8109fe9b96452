"""The archived messages that wait to be observed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from total_recall.models.strikes import Strikes
from total_recall.sessions.archive import Archive, day_of
from total_recall.sessions.message import Message
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan

_CHUNK = 5000


class Backlog:
    def __init__(self, workspace: Workspace, unsaved: Sequence[Message], *, retry: bool) -> None:
        """`unsaved` are the messages that a dry run would have archived."""
        self._workspace = workspace
        self._archive = Archive(workspace)
        self._unsaved: dict[str, list[Message]] = defaultdict(list)
        for message in unsaved:
            self._unsaved[day_of(message)].append(message)
        self.strikes = Strikes(workspace, "observer")
        if retry:
            plan = Plan()
            self.strikes.clear(plan, self.strikes.set_aside())
            workspace.commit(plan)
        aside = self.strikes.set_aside()
        self._queued = {
            day: [id for id in ids if id not in aside]
            for day, ids in self._archive.queued().items()
        }
        self.size = len(unsaved) + sum(map(len, self._queued.values()))

    def chunks(self) -> Iterator[list[Message]]:
        """The newest day first, so that history never starves today. A day is in its own order."""
        for day in sorted({*self._queued, *self._unsaved}, reverse=True):
            missing = set(self._queued.get(day, ()))
            messages = self._archive.read(day, missing)
            while chunk := list(islice(messages, _CHUNK)):
                missing = missing - {message.id for message in chunk}
                yield chunk
            if self._unsaved[day]:
                yield self._unsaved[day]
            if missing:  # the user took them out of the archive
                plan = Plan()
                self._archive.dequeue(plan, day, missing)
                self._workspace.commit(plan)

    def finish(self, plan: Plan, messages: Sequence[Message]) -> None:
        by_day = defaultdict(list)
        for message in messages:
            by_day[day_of(message)].append(message.id)
        for day, ids in by_day.items():
            self._archive.dequeue(plan, day, ids)
        self.strikes.clear(plan, (message.id for message in messages))
