"""The archived messages that are still to be observed."""

from collections.abc import Collection, Iterator, Sequence

from total_recall.core.text.values import batches
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.llm.tasks import Strikes
from total_recall.store.messages import Archive, Message, by_day

_CHUNK = 5000


class Backlog:
    def __init__(self, workspace: Workspace, unsaved: Sequence[Message], *, retry: bool) -> None:
        """`unsaved` are the messages that a dry run would have archived."""
        self._workspace = workspace
        self._archive = Archive(workspace)
        self._unsaved = by_day(unsaved)
        self.strikes = Strikes(workspace, "observer")
        if retry:
            plan = Plan()
            self.strikes.clear(plan, self.strikes.set_aside())
            workspace.commit(plan)
        self._aside = self.strikes.set_aside()
        # What a hook queues meanwhile is added at the end, and waits for the next run.
        self._sizes = {day: len(self._queued(day)) for day in self._archive.queued_days()}
        self.size = len(unsaved) + sum(self._sizes.values())

    def chunks(self, skipped: Collection[str] = ()) -> Iterator[list[Message]]:
        """The newest day first, so that history never starves today. A day is in its own order."""
        for day in sorted({*self._sizes, *self._unsaved}, reverse=True):
            missing = set(self._queued(day)[: self._sizes.get(day, 0)]).difference(skipped)
            for chunk in batches(self._archive.read(day, missing), _CHUNK):
                missing = missing - {message.id for message in chunk}
                yield chunk
            if day in self._unsaved:
                yield self._unsaved[day]
            if missing:  # the user took them out of the archive
                plan = Plan()
                self._archive.dequeue(plan, day, missing)
                self._workspace.commit(plan)

    def finish(self, plan: Plan, messages: Sequence[Message]) -> None:
        for day, group in by_day(messages).items():
            self._archive.dequeue(plan, day, [message.id for message in group])
        self.strikes.clear(plan, (message.id for message in messages))

    def _queued(self, day: str) -> list[str]:
        return [id for id in self._archive.queued(day) if id not in self._aside]
