"""Times each MCP tool, route, page and form in a server that is running, for `paths`."""

import json
import re
import subprocess
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import lxml.html

from benchmarks.coding import QUESTION, Memory
from benchmarks.harness import PROGRAM
from benchmarks.scale import serving
from total_recall.interfaces.mcp.advanced import ADVANCED_TOOLS
from total_recall.interfaces.mcp.tools import TOOLS
from total_recall.interfaces.web import dashboard, rest

RUNS = 3
_PARTS = (dashboard.today, dashboard.sessions, dashboard.memory, dashboard.review, dashboard.models)
_ROUTES = [route for part in (rest, *_PARTS) for route in part.router.routes]

Timing = tuple[str, float]
Arguments = dict[str, Any]


def tools(memory: Memory) -> Iterator[Timing]:
    site, here = memory.site, {"path": "."}
    with (site.workspace / "config/aie.yaml").open("a") as settings:
        settings.write("mcp: {advanced_tools: true}\n")
    # The code and the manual of the benchmarks stand in for a project's.
    for source in Path(__file__).parent.glob("*.py"):
        Path(memory.project, source.name).write_bytes(source.read_bytes())
        Path(memory.project, f"{source.stem}.md").write_text(source.read_text().partition("\n")[0])
    site.run("index")
    started = time.perf_counter()
    with _mcp(memory) as call:
        yield "mcp, until it answers", time.perf_counter() - started

        def stored(tool: str = "capture", **arguments: object) -> str:
            reply = call(tool, arguments or {"content": memory.news()})
            return re.findall(r"Stored (\S+?)\.?\s", reply)[0]

        def asset() -> str:
            return stored("knowledge_create", name=memory.name(), type="wiki")

        def rivals() -> Arguments:
            rule = f"lock {memory.name()} at night."
            return {
                "loser": stored(content=f"Always {rule}"),
                "winner": stored(content=f"Never {rule}"),
            }

        given: dict[str, Callable[[], Arguments]] = {
            **dict.fromkeys(("sessions", "status", "consolidate"), dict),
            "recall": lambda: {"query": QUESTION},
            "search": lambda: {"query": QUESTION, "filters": {"type": "decision"}},
            "why": lambda: {"id": memory.message["id"]},
            "capture": lambda: {"content": memory.news()},
            "handoff": lambda: {"task": memory.news()},
            "adr": lambda: {"title": memory.news(), "decision": memory.news()},
            "update": lambda: {"id": stored(), "content": memory.news()},
            "resolve": rivals,
            "forget": lambda: {"id": stored(), "confirm": True},
            **dict.fromkeys(("codegraph_index", "wiki_ingest"), here.copy),
            "codegraph_search": lambda: {"query": "scratch"},
            **{
                f"codegraph_{name}": lambda: {"symbol_id": "Scratch.execute"}
                for name in ("callers", "callees", "impact")
            },
            "codegraph_list": lambda: {"file_path": "harness.py"},
            "wiki_search": lambda: {"query": "scratch installation"},
            "wiki_get": lambda: {"page_id": "harness.md"},
            "knowledge_create": lambda: {"name": memory.name(), "type": "wiki"},
            "knowledge_get": lambda: {"knowledge_id": asset()},
            "knowledge_delete": lambda: {"knowledge_ids": [asset()]},
            "skill_get": lambda: {"skill_id": stored(content=memory.news(), tags=["skill"])},
            "skill_search": lambda: {"query": "cables"},
            **dict.fromkeys(("wiki_outdated", "knowledge_list", "skill_list"), dict),
        }
        _require_all(TOOLS | ADVANCED_TOOLS, given)
        for name, arguments in given.items():
            yield f"MCP {name}", median(_time(call, name, arguments()) for _ in range(RUNS))


@contextmanager
def _mcp(memory: Memory) -> Iterator[Callable[[str, Arguments], str]]:
    pipes: Arguments = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    variables = memory.site.variables
    with subprocess.Popen([PROGRAM, "mcp"], env=variables, cwd=memory.project, **pipes) as server:

        def ask(method: str, **params: object) -> Any:
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"]

        def call(name: str, arguments: Arguments) -> str:
            result = ask("tools/call", name=name, arguments=arguments)
            assert not result.get("isError"), result
            return str(result["content"][0]["text"])

        client = {"name": "benchmark", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        yield call


def routes(memory: Memory) -> Iterator[Timing]:
    started = time.perf_counter()
    with serving(memory.site, as_owner=True) as client:
        yield "serve, until it answers", time.perf_counter() - started
        given = _requests(memory, client)
        known = {f"{method} {route.path}" for route in _ROUTES for method in route.methods}
        _require_all(known - {"HEAD /health"}, given)
        for name, prepare in given.items():
            method, path = name.split()

            def send(arguments: Arguments, method: str = method, path: str = path) -> None:
                address = path.partition("?")[0].format(slug=arguments.pop("slug", ""))
                answer = client.request(method, address, **arguments)
                assert not answer.is_error, (address, answer.text)

            yield name, median(_time(send, prepare()) for _ in range(RUNS))


def _requests(memory: Memory, client: httpx.Client) -> dict[str, Callable[[], Arguments]]:
    """For each route, what makes something for it to act on, and returns the request."""
    site, message = memory.site, {"params": {"id": memory.message["id"]}}

    def node() -> str:
        return str(client.post("/api/nodes", json={"body": memory.news()}).json()["slug"])

    def form(page: str, action: str, id: str = "", /, **typed: str) -> Arguments:
        tree = lxml.html.fromstring(client.get(page, params={"id": id} if id else None).text)
        found = tree.xpath("//main//form[starts-with(@action, $action)]", action=action)[0]
        return {"data": dict(found.form_values()) | typed}

    def proposal() -> Arguments:
        chat, now = site.home / "chat.jsonl", site.variables["TOTAL_RECALL_NOW"]
        said = {"role": "user", "content": f"Always lock {memory.name()}.", "timestamp": now}
        chat.write_text(json.dumps(said) + "\n")
        site.run("observer", chat)
        site.run("dream")
        return form("/review", "/review/approve")

    def change() -> Arguments:
        proposal()
        tree = lxml.html.fromstring(client.get("/review").text)
        link = tree.xpath("//a[starts-with(@href, '/review/change')]/@href")[0]
        return {"params": {"id": httpx.URL(link).params["id"]}}

    def conflict() -> Arguments:
        rule = f"oil {memory.name()} at night."
        site.run("remember", "--rule", f"Always {rule}")
        client.post("/api/nodes", json={"body": f"Never {rule}"}).raise_for_status()
        return form("/review", "/review/resolve")

    def reminder() -> Arguments:
        site.run("reminders", "add", memory.news(), "in 2h")
        return form("/", "/reminders/snooze", when="in 3h")

    def alert() -> Arguments:
        event = {"type": "alarm", "urgent": True, "importance": 1, "text": memory.news()}
        site.run("emit", input=json.dumps(event))
        site.run("rumination")
        site.run("emergency-surface")
        return form("/alerts", "/alerts", action="acknowledge")

    def dropped() -> Arguments:
        site.run("drop", id := node())
        return {"data": {"id": id}}

    pages = ("/", "/review", "/alerts", "/models", "/sessions", "/memory", "/health")
    lists = ("/api/nodes", "/api/vault/status", "/api/research/queue")
    about_a_message = ("/sessions/one", "/memory/item", "/memory/conversation")
    return {
        **{f"GET {path}": dict for path in (*pages, *lists)},
        **{f"GET {path}": message.copy for path in about_a_message},
        **{f"GET /memory/{x}": lambda: {"params": {"id": node()}} for x in ("edit", "forget")},
        **{f"{x} /api/nodes/{{slug}}": lambda: {"slug": node()} for x in ("GET", "DELETE")},
        "GET /sessions/next": lambda: {"params": {"project": memory.project}},
        "GET /memory?q": lambda: {"params": {"q": QUESTION}},
        "GET /review/change": change,
        "POST /api/search": lambda: {"json": {"query": QUESTION}},
        "POST /api/nodes": lambda: {"json": {"body": memory.news()}},
        "POST /api/research/queue": lambda: {"json": {"topic": memory.news()}},
        "POST /memory/edit": lambda: form("/memory/edit", "/memory/edit", node(), text="It moved."),
        "POST /memory/verify": lambda: form("/memory/item", "/memory/verify", node()),
        "POST /memory/forget": lambda: form("/memory/forget", "/memory/forget", node()),
        "POST /memory/drop": lambda: {"data": {"id": node()}},
        "POST /memory/restore": dropped,
        "POST /review/approve": proposal,
        "POST /review/reject": proposal,
        "POST /review/resolve": conflict,
        "POST /review/undo": lambda: {"data": change()["params"]},
        "POST /reminders/add": lambda: {"data": {"text": memory.news(), "when": "in 2h"}},
        "POST /reminders/snooze": reminder,
        "POST /reminders/dismiss": reminder,
        "POST /alerts": alert,
    }


def _require_all(known: Collection[str], timed: Collection[str]) -> None:
    if missing := set(known) - set(timed):
        raise SystemExit(f"no timing for {', '.join(sorted(missing))}")


def _time(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started
