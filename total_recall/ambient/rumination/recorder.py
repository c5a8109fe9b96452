"""Writes a run's conclusions, each in one plan with the events that it has dealt with."""

from collections.abc import Collection, Iterable

from total_recall.ambient.alerts.urgency import deadline
from total_recall.ambient.rumination.follow_ups import FollowUps
from total_recall.core.clock import stamp
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.store.events.bus import Bus
from total_recall.store.events.insights import BUILT_IN, History, Insight

# Each with the hour at which it ends.
_PERIODS = {"early_morning": 9, "morning": 12, "afternoon": 17, "evening": 20, "late_evening": 24}


class Recorder:
    def __init__(self, workspace: Workspace, trigger: str) -> None:
        self._workspace = workspace
        self._trigger = trigger
        self.bus = Bus(workspace)
        self.history = History(workspace)
        self.follow_ups = FollowUps(workspace)
        self.upcoming: list[Insight] = []
        # The ids of the events that the rules have already spoken for.
        self.covered: set[str] = set()
        # What this run has done so far.
        self.written: list[Insight] = []
        self.events = 0

    def unsaid(self, insights: Iterable[Insight]) -> list[Insight]:
        """Those with a new id, unless an insight that still stands says just the same."""
        now, known = self._workspace.now(), self.history.insights
        standing = {_statement(insight) for insight in known.values() if deadline(insight) > now}
        new: dict[str, Insight] = {}
        for insight in insights:
            if insight.id not in known and _statement(insight) not in standing:
                new.setdefault(insight.id, insight)
                standing.add(_statement(insight))
        return list(new.values())

    def commit(
        self,
        plan: Plan,
        insights: Iterable[Insight],
        handled: Collection[str],
        withdrawn: Collection[str] = (),
        **fields: object,
    ) -> None:
        """`handled` are lines of the bus. `fields` say which model wrote the insights."""
        self.history.add({"withdrawn": list(withdrawn)})
        self.follow_ups.withdraw(plan, set(withdrawn))
        new = {insight.id: insight for insight in insights}
        if new or withdrawn or fields:
            record = self._record(new.values(), len(handled)) | fields
            if withdrawn:
                record["withdrawn"] = sorted(withdrawn)
            path = self._workspace.paths.rumination / f"{self._workspace.today()}.jsonl"
            plan.append_records(path, [record])
        self.follow_ups.note(plan, new.values())
        self.bus.mark_read(plan, handled)
        self._workspace.commit(plan)
        self.history.insights |= new
        self.written += new.values()
        self.events += len(handled)

    def _record(self, insights: Iterable[Insight], events: int) -> Record:
        now = self._workspace.now()
        local = now.astimezone(self._workspace.zone)
        return {
            "timestamp": stamp(now),
            "trigger": self._trigger,
            "time_context": {
                "time": stamp(now),
                "day": f"{local:%A}",
                "period": next(name for name, end in _PERIODS.items() if local.hour < end),
                "upcoming": [f"- {one.content}" for one in self.upcoming] or ["None detected"],
                "sources": [id for one in self.upcoming for id in (one.id, *one.sources)],
            },
            "rumination_notes": [insight.to_note() for insight in insights],
            "monologue_fragment": "",
            "events_processed": events,
            "model": BUILT_IN,
            "tokens_used": 0,
        }


def _statement(insight: Insight) -> tuple[object, ...]:
    return insight.content, insight.sources, insight.tags, insight.importance, insight.urgent
