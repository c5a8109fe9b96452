"""Chooses look-ups, runs them within a run's allowance, and has the insights revised."""

import time
from collections.abc import Callable
from functools import partial

from total_recall.ambient.rumination.lookups.cache import Cache, Result
from total_recall.ambient.rumination.lookups.choice import Call, choose_calls
from total_recall.ambient.rumination.lookups.own import own_tools
from total_recall.ambient.rumination.lookups.revision import revise
from total_recall.ambient.rumination.lookups.third_party import third_party_tools
from total_recall.ambient.rumination.lookups.tool import Tool
from total_recall.ambient.rumination.material import Item
from total_recall.ambient.sensors.reading import clean
from total_recall.core.errors import Failure, explain
from total_recall.core.outside.http import Deadline, Job
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import read_records
from total_recall.llm.client import Model
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Insight

_NOTHING = "nothing found"
_POLL_SECONDS = 0.1


class Checker:
    """The look-ups of one run."""

    def __init__(self, workspace: Workspace, is_interrupted: Callable[[], bool]) -> None:
        self._workspace = workspace
        self._is_interrupted = is_interrupted
        settings = workspace.settings.ambient_actions
        self._calls_left = 0 if workspace.dry_run else settings.max_actions
        self._seconds_left = settings.action_budget_seconds
        self._tools = _usable_tools(workspace) if self._calls_left else {}
        self._models: list[Model] = []
        try:
            if self._tools:
                self._models = [Model(workspace, role) for role in ("classification", "enrichment")]
        except Failure as error:
            self._give_up(error)

    def is_ready(self) -> bool:
        has_allowance = self._calls_left > 0 and self._seconds_left > 0
        return has_allowance and bool(self._tools) and all(self._models)

    def improve(self, plan: Plan, drafts: list[Insight], events: list[Item]) -> list[Insight]:
        """The drafts as revised, or as they are if anything fails. Commit them with `plan`."""
        chooser, reviser = self._models
        try:
            if self._is_interrupted():
                return drafts
            calls = choose_calls(self._workspace, chooser, self._tools, drafts, events)
            results = self._look_up(plan, calls[: self._calls_left])
            if not results or self._is_interrupted():
                return drafts
            insights = revise(self._workspace, reviser, drafts, results)
        except Failure as error:
            self._give_up(error)
            return drafts
        self._keep_cited(plan, results, insights)
        return insights

    def _give_up(self, error: Failure) -> None:
        self._workspace.warn(f"went on without look-ups: {error}")
        self._calls_left = 0

    def _look_up(self, plan: Plan, calls: list[Call]) -> list[Result]:
        """Side by side, so that a slow service does not use up the time of the others."""
        cache, started = Cache(self._workspace), time.monotonic()
        self._calls_left -= len(calls)
        results = {call: cache.get(call.tool.name, call.query, call.sources) for call in calls}
        limits = {call: min(call.tool.seconds, self._seconds_left) for call in calls}
        jobs = {
            call: Job(partial(call.tool.run, call.query, Deadline(limits[call])))
            for call in calls
            if results[call] is None
        }
        for call, job in jobs.items():
            try:
                text = _capped(self._await(job, started, limits[call]), call.tool.max_bytes)
            except Exception as error:  # whatever a service sends, the insights must be written
                self._workspace.warn(f"the look-up {call.tool.name} failed: {explain(error)}")
            else:
                results[call] = cache.put(call.tool.name, call.query, text, call.sources)
        self._seconds_left -= time.monotonic() - started
        cache.save(plan)
        return [result for result in results.values() if result]

    def _await(self, job: Job[str], started: float, seconds: float) -> str:
        while not job.wait(_POLL_SECONDS):
            if self._is_interrupted():
                raise Failure("it gave way to an urgent event")
            if time.monotonic() - started > seconds:
                raise Failure(f"it did not finish in {seconds:.3g} s")
        return job.result()

    def _keep_cited(self, plan: Plan, results: list[Result], insights: list[Insight]) -> None:
        """Beside the cited events, where `why` finds them long after the cache has let go."""
        path = self._workspace.paths.cited
        cited = {id for insight in insights for id in insight.sources}
        cited -= {str(record.get("id")) for record in read_records(path, self._workspace.warn)}
        for result in results:
            if result.id in cited:
                payload = {"text": result.text, "query": result.query}
                event = Event(result.id, "lookup", result.tool, result.at, payload=payload)
                plan.append_records(path, [event.to_record() | {"sources": list(result.sources)}])


def _usable_tools(workspace: Workspace) -> dict[str, Tool]:
    switches = workspace.settings.ambient_actions.tool_settings
    tools = (*own_tools(workspace), *third_party_tools(workspace))
    return {tool.name: tool for tool in tools if getattr(switches, tool.name).enabled}


def _capped(text: str, max_bytes: int) -> str:
    data = clean(text, max_bytes).encode(errors="replace")
    return data[:max_bytes].decode(errors="ignore").strip() or _NOTHING
