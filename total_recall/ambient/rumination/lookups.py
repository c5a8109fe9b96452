"""Has a model choose look-ups, runs them within an allowance, and has the insights revised."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from total_recall.ambient.rumination import material
from total_recall.ambient.rumination.material import Item, Section
from total_recall.ambient.rumination.tools import BadQuery, Tool, usable_tools
from total_recall.ambient.sensors.reading import clean
from total_recall.core.clock import local_time, parse_time, stamp
from total_recall.core.errors import Failure, explain
from total_recall.core.outside.http import Deadline, Job
from total_recall.core.text.display import clip_tokens, count_tokens, digest, one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.values import number
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json, read_records
from total_recall.llm.client import Model
from total_recall.llm.prompts import make_prompt
from total_recall.store.events.bus import Event
from total_recall.store.events.insights import Insight, insight_id

_TTL_HOURS = 4
_MAX_ENTRIES = 50

_CHOICE = "lookup-choice"
_REVISION = "lookup-revision"
_MOST_ADDED = 3

_POLL_SECONDS = 0.1


class Call(NamedTuple):
    tool: Tool
    query: str
    # The ids of the insight that it serves, and of what that cites, whose words it may repeat.
    sources: tuple[str, ...]


class Result(NamedTuple):
    call: Call
    text: str
    at: datetime
    # Beside the result before it.
    has_changed: bool = False

    @property
    def id(self) -> str:
        return f"l-{digest(self.call.tool.name, self.call.query, self.text)}"


class Cache:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._path = workspace.paths.rumination / "cycle-state.json"
        self._state = read_json(self._path)
        self._ttl_hours = number(self._state.get("ttl_hours"), 0, 1e6, _TTL_HOURS)
        self._most = int(number(self._state.get("max_entries"), 0, 1e6, _MAX_ENTRIES))
        saved = self._state.get("lookups")
        entries = [one for one in saved if isinstance(one, dict)] if isinstance(saved, list) else []
        # Oldest first. The file has the newest first.
        self._entries = {
            (str(one.get("tool")), str(one.get("query"))): one for one in entries[::-1]
        }
        self._has_changed = False

    def get(self, call: Call) -> Result | None:
        """The shell version kept only the start of a result, which is no answer."""
        entry = self._entries.get((call.tool.name, call.query), {})
        at, text = self._fresh_since(entry), entry.get("result")
        return Result(call, one_line(text), at) if at and isinstance(text, str) else None

    def put(self, call: Call, text: str) -> Result:
        tool, query, data = call.tool.name, call.query, text.encode()
        checksum = hashlib.md5(data[:500], usedforsecurity=False).hexdigest()
        before = self._entries.pop((tool, query), {}).get("result_hash")
        status = "new" if not before else "unchanged" if before == checksum else "changed"
        result = Result(call, text, self._workspace.now(), status == "changed")
        self._entries[tool, query] = {
            "tool": tool,
            "query": query,
            "result_hash": checksum,
            "result_summary": data[:100].decode(errors="ignore"),
            "timestamp": stamp(result.at),
            "status": status,
            "id": result.id,
            "result": text,
            "sources": list(call.sources),
        }
        self._has_changed = True
        return result

    def save(self, plan: Plan) -> None:
        if self._has_changed:
            fresh = [entry for entry in self._entries.values() if self._fresh_since(entry)]
            usual = {"version": 1, "ttl_hours": _TTL_HOURS, "max_entries": _MAX_ENTRIES}
            news = {
                "last_updated": stamp(self._workspace.now()),
                "lookups": fresh[::-1][: self._most],
            }
            plan.write_json(self._path, usual | self._state | news)

    def _fresh_since(self, entry: Record) -> datetime | None:
        at = parse_time(entry.get("timestamp"))
        hours = (self._workspace.now() - at).total_seconds() / 3600 if at else -1
        return at if 0 <= hours < self._ttl_hours else None


def _as_text(query: object) -> str:
    text = query if isinstance(query, str) else "" if query is None else json.dumps(query)
    return one_line(redact(text.encode(errors="replace").decode())).strip()


def revise(
    workspace: Workspace, model: Model, drafts: list[Insight], results: list[Result]
) -> list[Insight]:
    """Each draft, revised or as it was, and then what is new."""
    room = model.room(make_prompt(workspace, _REVISION))
    [shown] = material.within([material.drafts_section(drafts)], room // 2)
    share = (room - sum(item.tokens() for item in shown.items)) // len(results)
    found = Section("Looked up", "l", [_item(workspace, result, share) for result in results])
    proposals, _ = material.ask_for_insights(workspace, model, _REVISION, [shown, found])

    known = {draft.id: draft for draft in drafts}
    revised: dict[str, Insight] = {}
    added = []
    for proposal in proposals:
        cited = [known[id] for id in proposal.sources if id in known]
        if len(cited) == len(proposal.sources):
            continue  # it rests on nothing that was looked up
        insight = _grounded(proposal, cited)
        cited.sort(key=lambda draft: draft.thread != proposal.thread)
        if draft := next((draft for draft in cited if draft.id not in revised), None):
            expires, tags = insight.expires or draft.expires, insight.tags or draft.tags
            revised[draft.id] = replace(insight, id=draft.id, expires=expires, tags=tags)
        else:
            added.append(insight)
    return [*(revised.get(draft.id, draft) for draft in drafts), *added[:_MOST_ADDED]]


def _item(workspace: Workspace, result: Result, tokens: int) -> Item:
    remark = ", changed since the last look" if result.has_changed else ""
    tool, query, _ = result.call
    heading = f"{tool.name} “{query}” ({local_time(result.at, workspace.zone)}{remark})"
    return Item(result.id, clip_tokens(f"{heading}: {result.text}", tokens), "external")


def _grounded(proposal: Insight, cited: list[Insight]) -> Insight:
    """Citing a draft stands for citing what the draft cites."""
    looked_up = set(proposal.sources) - {draft.id for draft in cited}
    sources = tuple(sorted(looked_up.union(*(draft.sources for draft in cited))))
    return replace(
        proposal,
        id=insight_id(proposal.thread, *sources),
        sources=sources,
        # A result alone never alerts, and does not make a routine matter alert.
        routine=all(draft.routine for draft in cited),
    )


class Checker:
    """The look-ups of one run."""

    def __init__(self, workspace: Workspace, is_interrupted: Callable[[], bool]) -> None:
        self._workspace = workspace
        self._is_interrupted = is_interrupted
        settings = workspace.settings.ambient_actions
        self._calls_left = 0 if workspace.dry_run else settings.max_actions
        self._seconds_left = settings.action_budget_seconds
        self._tools = usable_tools(workspace) if self._calls_left else {}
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
            calls = self._choose(chooser, drafts, events)
            results = self._look_up(plan, calls[: self._calls_left])
            if not results or self._is_interrupted():
                return drafts
            insights = revise(self._workspace, reviser, drafts, results)
        except Failure as error:
            self._give_up(error)
            return drafts
        self._keep_cited(plan, results, insights)
        return insights

    def _choose(self, model: Model, insights: list[Insight], events: list[Item]) -> list[Call]:
        """The most important first, and each once."""
        workspace, tools = self._workspace, self._tools
        menu = "\n".join(["## Tools", *(f"- {tool.name}: {tool.usage}" for tool in tools.values())])
        sections = [material.drafts_section(insights), Section("Events", "", events)]
        room = model.room(make_prompt(workspace, _CHOICE)) - count_tokens(menu)
        text, labels = material.render(material.within(sections, room))
        external = any(item.origin == "external" for section in sections for item in section.items)
        prompt = make_prompt(workspace, _CHOICE, f"{menu}\n{text}", external=external)
        wishes: list[Record] = model.ask(prompt, "actions", lambda reply: reply["actions"])
        calls: dict[tuple[str, str], Call] = {}
        for wish in sorted(wishes, key=lambda wish: -number(wish.get("importance"), 0, 1, 0.5)):
            tool = tools.get(str(wish.get("tool")).strip())
            if tool is None:
                continue
            try:
                query = tool.check(_as_text(wish.get("query")))
            except BadQuery as error:
                workspace.warn(f"the model's query for {tool.name} was refused: {error}")
                continue
            named = labels.get(str(wish.get("insight")).strip("[] ").lower())
            served = [one for one in insights if named is None or one.id == named.id]
            sources = sorted({id for one in served for id in (one.id, *one.sources)})
            calls.setdefault((tool.name, query), Call(tool, query, tuple(sources)))
        return list(calls.values())

    def _give_up(self, error: Failure) -> None:
        self._workspace.warn(f"went on without look-ups: {error}")
        self._calls_left = 0

    def _look_up(self, plan: Plan, calls: list[Call]) -> list[Result]:
        """Side by side, so that a slow service does not use up the time of the others."""
        cache, started = Cache(self._workspace), time.monotonic()
        self._calls_left -= len(calls)
        results = {call: cache.get(call) for call in calls}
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
                results[call] = cache.put(call, text)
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
                tool, query, sources = result.call
                payload = {"text": result.text, "query": query}
                event = Event(result.id, "lookup", tool.name, result.at, payload=payload)
                plan.append_records(path, [event.to_record() | {"sources": list(sources)}])


def _capped(text: str, max_bytes: int) -> str:
    data = clean(text, max_bytes).encode(errors="replace")
    return data[:max_bytes].decode(errors="ignore").strip() or "nothing found"
