"""Puts events before a model, a batch at a time."""

import time
from collections import deque
from itertools import islice, takewhile

from total_recall.ambient.outbox import is_due
from total_recall.ambient.rumination import material
from total_recall.ambient.rumination.lookups import Checker
from total_recall.ambient.rumination.material import Item, Section, without_repeats
from total_recall.ambient.rumination.recorder import Recorder, UrgentWatch
from total_recall.core import limits
from total_recall.core.text.values import take_batch
from total_recall.core.workspace.home import Workspace, progress
from total_recall.core.workspace.plan import Plan
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.llm.tasks import Strikes, Task
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Insight

# By strikes so far. Smaller batches keep one bad event from taking many others with it.
_BATCH_SIZES = (60, 15, 4)
_BACKGROUND_SHARE = 0.4
_MOST_UNUSABLE_REPLIES = 3


class Thinker:
    def __init__(
        self, workspace: Workspace, recorder: Recorder, strikes: Strikes, watch: UrgentWatch
    ) -> None:
        self._workspace = workspace
        self._model = Model(workspace, "rumination")
        self._recorder = recorder
        self._strikes = strikes
        self._watch = watch
        self._checker = Checker(workspace, watch.has_seen_one)
        self.task = Task(
            workspace, strikes, "the events stay queued", patience=_MOST_UNUSABLE_REPLIES
        )
        # The events that no reply has covered.
        self.left: dict[str, Event] = {}

    def think(self, events: dict[str, Event]) -> bool:
        """Take the events in order, or just the background if there are none.

        Returns whether there is nothing left to try again.
        """
        queue = deque(sorted(events.items(), key=lambda pair: self._strikes.of(pair[0])))
        self.left = dict(events)
        deadline = time.monotonic() + limits.RUMINATION_SECONDS
        with progress("Thinking", len(events)) as advance:
            while True:
                before = len(queue)
                with self.task.attempt() as keys:
                    self._think_once(queue, keys)
                advance(before - len(queue))
                if self.task.is_stopped or (queue and self._must_stop(deadline)):
                    return False
                if not queue:
                    return not (events and self.task.errors)

    def _must_stop(self, deadline: float) -> bool:
        return self._workspace.dry_run or time.monotonic() > deadline or self._watch.has_seen_one()

    def _think_once(self, queue: deque[tuple[str, Event]], keys: list[str]) -> None:
        workspace, recorder = self._workspace, self._recorder
        room = self._model.room(make_prompt(workspace, "rumination"))
        upcoming = [event for _, event in islice(queue, _BATCH_SIZES[0])]
        sections = material.background(workspace, recorder, upcoming)
        sections = material.within(sections, int(room * _BACKGROUND_SHARE))
        room -= sum(item.tokens() for section in sections for item in section.items)
        batch = self._next_batch(queue, room)
        keys += batch
        events, plan, tokens_before = list(batch.values()), Plan(), self._model.tokens_used
        shown = [Section("Events", "e", events), *sections]
        insights, monologue = material.ask_for_insights(workspace, self._model, "rumination", shown)
        recorder.commit(
            plan,
            self._checked(plan, self._news(insights), events),
            batch.keys(),
            monologue_fragment=monologue,
            model=self._model.name,
            tokens_used=self._model.tokens_used - tokens_before,
        )
        for key in batch:
            del self.left[key]

    def _news(self, insights: list[Insight]) -> list[Insight]:
        known = self._recorder.history.insights.values()
        return without_repeats(self._workspace, self._recorder.unsaid(insights), known)

    def _checked(self, plan: Plan, insights: list[Insight], events: list[Item]) -> list[Insight]:
        """A run with an alert to send looks nothing up: the stage that sends it may come next."""
        rule, now = self._workspace.settings.thresholds.emergency, self._workspace.now()
        is_pressing = any(is_due(one, rule, now) for one in (*self._recorder.written, *insights))
        if not insights or is_pressing or not self._checker.is_ready():
            return insights
        cited = [item for item in events if any(item.id in one.sources for one in insights)]
        return self._news(self._checker.improve(plan, insights, cited))

    def _next_batch(self, queue: deque[tuple[str, Event]], room: int) -> dict[str, Item]:
        if not queue:
            return {}
        strikes = self._strikes.of(queue[0][0])
        alike = takewhile(lambda pair: self._strikes.of(pair[0]) == strikes, queue)
        items = [Item.of_event(event) for _, event in islice(alike, _BATCH_SIZES[strikes])]
        return {queue.popleft()[0]: item for item in take_batch(items, Item.tokens, room)}
