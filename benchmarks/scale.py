"""Backfill, adding one message, and cold and warm search in a large memory, beside yardsticks.

    python -m benchmarks.scale [MESSAGES] [--embed]

The default is 100,000 messages. Hybrid recall embeds each query with the real model, and compares
it with random vectors that stand in for the stored ones. --embed makes real ones, which is slow.
"""

import argparse
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.chatter import NOW, Chatter
from benchmarks.harness import BARE_PYTHON, PROGRAM, Run, Scratch, scratch
from benchmarks.models import use_models

SMALL = 1_000
REPEATS = 15
WARM_SEARCHES = 300


def main(size: int = 100_000, *, embed: bool = False) -> None:
    chatter = Chatter()
    with scratch() as small, scratch() as tenth, scratch() as large:
        backfill(small, chatter, SMALL)
        tenth_run, _ = backfill(tenth, chatter, size // 10)
        run, bare = backfill(large, chatter, size)
        print(f"| With {size:,} messages | Measured | Beside | Ratio |\n|---|---|---|---|")
        row("backfill", run.seconds, "a bare FTS5 load", bare)
        print(f"| its peak memory | {run.peak_megabytes:.0f} MB | | |")
        row("backfill", run.seconds, f"the same for {size // 10:,}", tenth_run.seconds)
        adding = [(add_one(large, number), add_one(small, number)) for number in range(REPEATS)]
        in_large, in_small = map(statistics.median, zip(*adding, strict=True))
        row("adding one message", in_large, f"the same with {SMALL:,}", in_small)
        questions = random.Random(0).sample(chatter.questions, 2 * REPEATS + 1)
        cold_recall(large, questions, "keyword")
        use_models(large)
        if embed:
            print(f"| embedding | {large.run('index').seconds:.0f} s | | |")
        else:
            store_random_vectors(large)
        cold_recall(large, questions, "hybrid")
        warm_search(large, random.Random(1).sample(chatter.questions, WARM_SEARCHES + 1))
        if not embed:
            print("\nHybrid: the real model for the query, and random unit vectors as stored ones.")


def row(name: str, seconds: float, yardstick: str, its_seconds: float) -> None:
    beside = f"{yardstick}, {its_seconds:.3f} s"
    print(f"| {name} | {seconds:.3f} s | {beside} | {seconds / its_seconds:.1f} |", flush=True)


def backfill(installation: Scratch, chatter: Chatter, count: int) -> tuple[Run, float]:
    """The observer's run, and the seconds that FTS5 alone needs for the same text."""
    chat = installation.home / "chat.jsonl"
    chatter.write(chat, count)
    installation.variables["TOTAL_RECALL_NOW"] = NOW.isoformat()
    return installation.run("observer", chat), bare_load(chat)


def bare_load(chat: Path) -> float:
    with chat.open(encoding="utf-8") as file:
        rows = [(json.loads(line)["content"],) for line in file]
    started = time.perf_counter()
    with sqlite3.connect(chat.with_name("bare.sqlite")) as db:
        db.execute("CREATE VIRTUAL TABLE messages USING fts5 (text, tokenize=porter)")
        db.executemany("INSERT INTO messages VALUES (?)", rows)
    db.close()
    return time.perf_counter() - started


def add_one(installation: Scratch, number: int) -> float:
    chat = installation.home / "chat.jsonl"
    text = f"Remember that shelf {number + 100} in the cellar holds the spare cables."
    message = {"session": "new", "timestamp": NOW.isoformat(), "role": "user", "content": text}
    with chat.open("a", encoding="utf-8") as file:
        file.write(json.dumps(message) + "\n")
    return installation.run("observer", chat).seconds


def store_random_vectors(installation: Scratch) -> None:
    with scratch() as empty:
        use_models(empty)
        empty.run("index")  # downloads the model if it is missing
    script = Path(__file__).with_name("random_vectors.py")
    installation.execute([sys.executable, str(script)])


def cold_recall(installation: Scratch, questions: list[str], mode: str) -> None:
    commands = [("recall", question, "--mode", mode) for question in questions]
    seconds, ratio = installation.against_bare_python(commands)
    row(f"cold {mode} recall", seconds, "`python -c pass`", seconds / ratio)


def warm_search(installation: Scratch, questions: list[str]) -> None:
    """Through HTTP, each question once. The first only loads the model."""
    bare, ours = [], []
    with serving(installation) as client:
        assert client.get("/health").json()["embeddings"], "the search would not be hybrid"
        for question in questions:
            bare.append(installation.execute(BARE_PYTHON).seconds)
            started = time.perf_counter()
            client.post("/api/search", json={"query": question, "top_k": 10}).raise_for_status()
            ours.append(time.perf_counter() - started)
    percentiles, yardstick = statistics.quantiles(ours[1:], n=100), statistics.median(bare)
    row("warm hybrid search, median", percentiles[49], "`python -c pass`", yardstick)
    row("warm hybrid search, 95th percentile", percentiles[94], "`python -c pass`", yardstick)


@contextmanager
def serving(installation: Scratch, *, as_owner: bool = False) -> Iterator[httpx.Client]:
    """The client has a program's token, or the cookie of the owner's browser."""
    headers = {"Sec-Fetch-Site": "same-origin"}
    if not as_owner:
        headers = {"Authorization": f"Bearer {installation.run('token', 'create').output.strip()}"}
    command = [PROGRAM, "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=installation.variables) as server:
        try:
            told = json.loads(server.stdout.readline())["data"]
            url = told["url"]
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
                if as_owner:
                    client.get(told["link"])
                yield client
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("messages", nargs="?", type=int, default=100_000)
    parser.add_argument("--embed", action="store_true")
    arguments = parser.parse_args()
    main(arguments.messages, embed=arguments.embed)
