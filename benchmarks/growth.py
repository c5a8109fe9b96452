"""How each job's CPU time and peak memory grow when memory becomes ten times as large.

    python -m benchmarks.growth [MESSAGES]

The default compares 1,000,000 messages with 100,000.
"""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.chatter import NOW, Chatter
from benchmarks.harness import Run, Scratch, scratch

QUESTION = "When did we go camping with the kids at the beach?"
NEWS = "We decided that shelf 104 in the cellar holds the spare cables."
LATER_NEWS = "We decided that the van is parked behind the bakery."
# In about one message of 400, and so in nearly every day's file of the larger memory.
COMMON_WORD = "camping"


def main(size: int = 1_000_000) -> None:
    print(f"| Job | {size // 10:,} messages | {size:,} | Time grows | Memory grows |")
    print("|---|---|---|---|---|")
    with scratch() as usual, scratch() as large:
        pairs = zip(jobs(usual, size // 10), jobs(large, size), strict=True)
        for (job, before), (_, after) in pairs:
            time = after.cpu_seconds / before.cpu_seconds
            memory = after.peak_megabytes / before.peak_megabytes
            print(
                f"| {job} | {cost(before)} | {cost(after)} | {time:.1f} | {memory:.1f} |",
                flush=True,
            )


def jobs(installation: Scratch, size: int) -> Iterator[tuple[str, Run]]:
    run, chat = installation.run, installation.home / "chat.jsonl"
    export = installation.home / "export.jsonl"
    # In another process, because a command's peak memory starts at that of its parent.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_chat, chat, size).result()
    installation.variables["TOTAL_RECALL_NOW"] = NOW.isoformat()
    yield "backfill", run("observer", chat)
    yield "first dream", run("dream")
    add_message(chat, NEWS)
    yield "one more message", run("observer", chat)
    yield "idle observer", run("observer", chat)
    yield "later dream", run("dream")
    yield "keyword recall", run("recall", "--mode", "keyword", QUESTION)
    yield "context", run("context")
    yield "status", run("status")
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": QUESTION}
    yield "prompt hook", run("hook", "claude-code", input=json.dumps(prompt))
    yield "remember", run("remember", "The kiln is fired on Fridays.")
    yield "forget", run("forget", "--query", "shelf 104 cellar", "--yes")
    yield "forget a common word", run("forget", "--query", COMMON_WORD, "--yes")
    yield "export", run("export", export)
    with scratch() as new:
        new.variables["TOTAL_RECALL_NOW"] = NOW.isoformat()
        yield "import", new.run("import", export)
    export.unlink()
    remote = installation.home / "remote.git"
    installation.execute(["git", "init", "--quiet", "--bare", str(remote)])
    yield "first sync", run("sync", "--remote", remote)
    with scratch() as new:
        new.variables["TOTAL_RECALL_NOW"] = NOW.isoformat()
        yield "first sync of a second machine", new.run("sync", "--remote", remote)
        add_message(chat, LATER_NEWS)
        run("observer", chat)
        yield "sync that sends a message", run("sync")
        yield "sync that receives it", new.run("sync")


def add_message(chat: Path, text: str) -> None:
    with chat.open("a", encoding="utf-8") as file:
        message = {"session": "new", "timestamp": NOW.isoformat(), "role": "user", "content": text}
        file.write(json.dumps(message) + "\n")


def write_chat(path: Path, size: int) -> None:
    Chatter().write(path, size)


def cost(run: Run) -> str:
    return f"{run.cpu_seconds:,.2f} s, {run.peak_megabytes:,.0f} MB"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
