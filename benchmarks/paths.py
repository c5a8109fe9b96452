"""Every command, hook event, MCP tool, route and page, on a small and a large coding history.

    python -m benchmarks.paths [MESSAGES] [--embed]

If `agentsview` is on the PATH, the first `observer` is also compared with its `sync`.
"""

import argparse
import json
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.coding import QUESTION, Memory
from benchmarks.harness import BARE_PYTHON, Scratch, scratch
from benchmarks.models import use_models
from benchmarks.scale import store_random_vectors
from benchmarks.servers import RUNS, Timing, routes, tools
from total_recall.context.hooks.prepared import TaskQueue
from total_recall.ops.schedule.command import SCHEDULED
from total_recall.ops.schedule.table import STAGES
from total_recall.store.commands.scopes import BUILT_IN_COMMANDS

SMALL = 1_000
# Hooks and the servers' starts have rows of their own. The others use no memory, or never end.
NOT_TIMED = {"hook", "mcp", "serve", "demo", "watch"}


def timings(memory: Memory) -> Iterator[Timing]:
    for kind in (commands, hooks, tools, routes):
        yield from kind(memory)


def commands(memory: Memory) -> Iterator[Timing]:
    here, export = ("--project", memory.project), memory.site.home / "export.jsonl"
    plain = "status doctor usage review resolve errors alerts brief schedule tick"
    given: dict[str, Callable[[], tuple[object, ...]]] = {
        **dict.fromkeys([*STAGES, *plain.split()], tuple),
        **{
            f"{name} list": tuple
            for name in ("projects", "vault", "reminders", "token", "plugin", "command")
        },
        "recall": lambda: (*here, QUESTION),
        "recall --mode keyword": lambda: (*here, QUESTION),
        "context": lambda: here,
        "sessions": lambda: here,
        "why": lambda: (memory.message["id"],),
        "remember": lambda: (memory.news(),),
        "drop": lambda: (memory.node(),),
        "forget --yes": lambda: (memory.node(),),
        "forget --yes --query": lambda: (memory.node().replace("-", " "),),
        "export": lambda: (export,),
        "import": lambda: (export,),
        "interrupt": lambda: (memory.news(),),
        "emit": tuple,
        "undo --dry-run": tuple,
        "connect claude-code --dry-run": tuple,
        "disconnect claude-code --dry-run": tuple,
        "init": tuple,
        "setup --yes --dry-run": tuple,
        "run --once": tuple,
        "code index": lambda: (Path(__file__).parent,),
        "wiki ingest": lambda: (memory.project,),
        "ask": lambda: (*here, QUESTION),
        "decide --fallback no": lambda: (f"Is {memory.name()} full?",),
    }
    if missing := BUILT_IN_COMMANDS.keys() - NOT_TIMED - {one.split()[0] for one in given}:
        raise SystemExit(f"no timing for {', '.join(sorted(missing))}")
    for name, arguments in given.items():
        with instant_model(memory.site) if name.startswith(("ask", "decide")) else nullcontext():
            runs = [memory.site.run(*name.split(), *arguments()) for _ in range(RUNS)]
        yield name, median(run.seconds for run in runs)


def hooks(memory: Memory) -> Iterator[Timing]:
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
            given = json.dumps(event | {"cwd": str(memory.project)})
            seconds.append(memory.site.run("hook", "claude-code", input=given).seconds)
            TaskQueue(str(memory.site.workspace)).wait(time.monotonic() + 60)
        yield f"hook {name}", median(seconds)


@contextmanager
def instant_model(site: Scratch) -> Iterator[None]:
    """It answers at once, so that all of the time is ours."""
    said = {"claims": [], "decisions": [{"answer": "yes", "confidence": 1}]}
    message = {"role": "assistant", "content": json.dumps(said)}
    answer = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(answer)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        usual, url = site.variables, f"http://127.0.0.1:{server.server_port}/v1"
        site.variables = usual | {"LLM_BASE_URL": url, "LLM_MODEL": "instant"}
        try:
            yield
        finally:
            site.variables = usual
            server.shutdown()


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
        for (name, less), (_, more) in zip(timings(small), timings(large), strict=True):
            bare = median(one.execute(BARE_PYTHON).seconds for _ in range(5))
            print(f"| {name} | {less / bare:.1f} | {more / bare:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("messages", nargs="?", type=int, default=40_000)
    parser.add_argument("--embed", action="store_true")
    arguments = parser.parse_args()
    main(arguments.messages, embed=arguments.embed)
