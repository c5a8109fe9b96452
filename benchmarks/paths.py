"""Every command, hook event, MCP tool, route and page, on a small and a large coding history.

    python -m benchmarks.paths [MESSAGES] [--embed]

If `agentsview` is on the PATH, the first `observer` is also compared with its `sync`.
"""

import argparse
import json
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.chatter import NOW
from benchmarks.coding import write_sessions
from benchmarks.harness import BARE_PYTHON, PROGRAM, Scratch, scratch
from benchmarks.models import use_models
from benchmarks.scale import serving, store_random_vectors
from total_recall.context.hooks.prepared import TaskQueue
from total_recall.ops.schedule.command import SCHEDULED
from total_recall.ops.schedule.table import STAGES
from total_recall.store.commands.scopes import BUILT_IN_COMMANDS

SMALL = 1_000
RUNS = 3
QUESTION = "why did the upload test fail after the migration?"
# Each needs a model, a server, a scheduler or an answer, or is timed in another way.
NOT_TIMED = {"ask", "decide", "demo", "hook", "init", "mcp", "run", "serve", "setup", "watch"}

Timing = tuple[str, float]


class Memory:
    def __init__(self, site: Scratch, messages: int) -> None:
        self.site, self._numbers = site, count(1000)
        write_sessions(site.home, messages)
        site.variables["TOTAL_RECALL_NOW"] = NOW.isoformat()
        self.first_observer = site.run("observer")
        site.run("dream")
        self.message = self._data(
            "recall", "--mode", "keyword", "--kind", "message", "--all-projects", QUESTION
        )[0]

        self.project = self.message["project"]

    def _data(self, *args: object) -> Any:
        return json.loads(self.site.run(*args, "--json").output)["data"]

    def news(self) -> str:
        return f"The spare cables for rack {next(self._numbers)} are in the cellar."

    def node(self) -> str:
        return str(self._data("remember", self.news())["id"])

    def records(self) -> tuple[int, int]:
        """How many the archive holds, and the bytes of their texts."""
        days = self.site.workspace.glob("memory/sessions/*.jsonl")
        texts = [json.loads(line)["text"] for day in days for line in day.read_bytes().splitlines()]
        return len(texts), sum(len(text.encode()) for text in texts)

    def timings(self) -> Iterator[Timing]:
        for timings in (self._commands, self._hooks, self._tools, self._routes):
            yield from timings()

    def _commands(self) -> Iterator[Timing]:
        here, export = ("--project", self.project), self.site.home / "export.jsonl"
        plain = "status doctor usage review resolve errors alerts brief schedule tick"
        commands: dict[str, Callable[[], tuple[object, ...]]] = {
            **dict.fromkeys([*STAGES, *plain.split()], tuple),
            **{
                f"{name} list": tuple
                for name in ("projects", "vault", "reminders", "token", "plugin", "command")
            },
            "recall": lambda: (*here, QUESTION),
            "recall --mode keyword": lambda: (*here, QUESTION),
            "context": lambda: here,
            "sessions": lambda: here,
            "why": lambda: (self.message["id"],),
            "remember": lambda: (self.news(),),
            "drop": lambda: (self.node(),),
            "forget --yes": lambda: (self.node(),),
            "forget --yes --query": lambda: (self.node().replace("-", " "),),
            "export": lambda: (export,),
            "import": lambda: (export,),
            "interrupt": lambda: (self.news(),),
            "emit": tuple,
            "undo --dry-run": tuple,
            "connect claude-code --dry-run": tuple,
            "disconnect claude-code --dry-run": tuple,
            "code index": lambda: (Path(__file__).parent,),
            "wiki ingest": lambda: (self.project,),
        }
        if missing := BUILT_IN_COMMANDS.keys() - NOT_TIMED - {one.split()[0] for one in commands}:
            raise SystemExit(f"no timing for {', '.join(sorted(missing))}")
        for name, given in commands.items():
            runs = [self.site.run(*name.split(), *given()) for _ in range(RUNS)]
            yield name, median(run.seconds for run in runs)

    def _hooks(self) -> Iterator[Timing]:
        tool = {"tool_name": "Bash", "tool_input": {"command": "pnpm test"}, "tool_use_id": "t"}
        events: dict[str, dict[str, Any]] = {
            "SessionStart": {"source": "startup"},
            "UserPromptSubmit": {"prompt": QUESTION},
            "PreToolUse": tool,
            "PostToolUse": tool | {"tool_response": {"stdout": "ok"}},
            "PostToolUseFailure": tool | {"error": "Exit code 1\npnpm: command not found"},
            "Stop": {},
            "PreCompact": {},
            "SessionEnd": {},
        }
        for name, fields in events.items():
            seconds = []
            for number in range(3 * RUNS):
                event = {"hook_event_name": name, "session_id": f"s{number}", **fields}
                given = json.dumps(event | {"cwd": str(self.project)})
                seconds.append(self.site.run("hook", "claude-code", input=given).seconds)
                TaskQueue(str(self.site.workspace)).wait(time.monotonic() + 60)
            yield f"hook {name}", median(seconds)

    def _tools(self) -> Iterator[Timing]:
        """In a server that is running."""
        tools: dict[str, Callable[[], dict[str, Any]]] = {
            "recall": lambda: {"query": QUESTION},
            "search": lambda: {"query": QUESTION, "filters": {"type": "decision"}},
            "why": lambda: {"id": self.message["id"]},
            "sessions": dict,
            "status": dict,
            "capture": lambda: {"content": self.news()},
            "handoff": lambda: {"task": self.news()},
            "adr": lambda: {"title": self.news(), "decision": self.news()},
            "consolidate": dict,
        }
        self.site.run("index")
        with self._mcp() as call:
            for name, given in tools.items():
                yield f"MCP {name}", _seconds(partial(call, name), given)

    @contextmanager
    def _mcp(self) -> Iterator[Callable[[str, dict[str, Any]], None]]:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [PROGRAM, "mcp"], env=self.site.variables, cwd=self.project, **pipes
        ) as server:

            def ask(method: str, **params: object) -> Any:
                request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                return json.loads(server.stdout.readline())["result"]

            def call(name: str, arguments: dict[str, Any]) -> None:
                result = ask("tools/call", name=name, arguments=arguments)
                assert not result.get("isError"), result

            client = {"name": "benchmark", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            yield call

    def _routes(self) -> Iterator[Timing]:
        one = {"id": self.message["id"]}
        routes: dict[str, dict[str, Any]] = {
            **{path: {} for path in ["/", "/review", "/alerts", "/models", "/sessions", "/memory"]},
            "/sessions/one": one,
            "/sessions/next": {"project": self.project},
            "/memory?q": {"q": QUESTION},
            **{f"/memory/{page}": one for page in ("item", "conversation")},
            **{f"/api/{path}": {} for path in ("nodes", "vault/status", "research/queue")},
            "/health": {},
        }
        with serving(self.site) as client:

            def get(path: str, params: dict[str, Any]) -> None:
                client.get(path.partition("?")[0], params=params).raise_for_status()

            def post(path: str, body: dict[str, Any]) -> None:
                client.post(path, json=body).raise_for_status()

            for path, params in routes.items():
                yield f"GET {path}", _seconds(partial(get, path), params.copy)
            search = {"query": QUESTION}
            yield "POST /api/search", _seconds(partial(post, "/api/search"), search.copy)


def _seconds(call: Callable[[dict[str, Any]], None], given: Callable[[], dict[str, Any]]) -> float:
    seconds = []
    for arguments in [given() for _ in range(RUNS)]:
        started = time.perf_counter()
        call(arguments)
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def first_runs(memory: Memory, *, embed: bool) -> None:
    site, (records, text_bytes) = memory.site, memory.records()
    ours = memory.first_observer.cpu_seconds
    print(f"{records:,} messages and actions. First observer, without the model: {ours:.1f} s")
    if peer := shutil.which("agentsview"):
        quiet = ["AGENTSVIEW_NO_DAEMON=1", "AGENTSVIEW_TELEMETRY_ENABLED=0"]
        theirs = site.execute(["env", *quiet, peer, "sync"]).cpu_seconds
        print(f"That is {ours / theirs:.1f} times the CPU of agentsview's sync")
    use_models(site)
    if embed:
        print(
            f"First index: {site.run('index').cpu_seconds / records * 1000:.1f} ms of CPU for each"
        )
    else:
        store_random_vectors(site)
    size = sum(path.stat().st_size for path in site.workspace.rglob("*") if path.is_file())
    print(f"Disk, with vectors: {size / text_bytes:.1f} times the text archived")
    site.run("observer")  # it catches up on what it had read by words alone
    site.variables[SCHEDULED] = "1"  # so that nothing more is downloaded
    site.run("index")
    del site.variables[SCHEDULED]


def main(size: int, *, embed: bool) -> None:
    with scratch() as one, scratch() as other:
        small, large = Memory(one, SMALL), Memory(other, size)
        for memory in (small, large):
            first_runs(memory, embed=embed)
        print("| Times bare Python | Small | Large |\n|---|---|---|")
        for (name, less), (_, more) in zip(small.timings(), large.timings(), strict=True):
            bare = median(one.execute(BARE_PYTHON).seconds for _ in range(5))
            print(f"| {name} | {less / bare:.1f} | {more / bare:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("messages", nargs="?", type=int, default=40_000)
    parser.add_argument("--embed", action="store_true")
    arguments = parser.parse_args()
    main(arguments.messages, embed=arguments.embed)
