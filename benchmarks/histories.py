"""On real coding histories: what `recall` answers, and what a new session hears of the last one.

python -m benchmarks.histories

TOTAL_RECALL_DATA holds `sessions/<name>/`, each with `labels.json` and `transcripts/*.jsonl.xz`.
"""

import json
import lzma
import os
import re
import sqlite3
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.datasets import data_files
from benchmarks.harness import Scratch, scratch
from benchmarks.models import use_models
from total_recall.core.text.words import STOPWORDS

BUDGET_TOKENS = 1000
STORES = {"claude-code": ".claude/projects/p", "codex": ".codex/sessions"}


class Transcript(NamedTuple):
    ended: datetime
    began: datetime
    name: str
    text: str


def main() -> None:
    folders = data_files("sessions/*/labels.json")
    outcomes = defaultdict(list)
    for labels in folders:
        with scratch() as installation:
            for measure, holds in replay(installation, labels):
                outcomes[measure].append(holds)
    print(f"| On {len(folders)} histories | Cases | Share |\n|---|---|---|")
    for measure, held in sorted(outcomes.items()):
        print(f"| {measure} | {sum(held)} of {len(held)} | {sum(held) / len(held):.0%} |")


def replay(installation: Scratch, path: Path) -> Iterator[tuple[str, bool]]:
    labels, project = json.loads(path.read_text()), installation.home / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    use_models(installation)
    files = path.with_name("transcripts").iterdir()
    transcripts = sorted(load(file, labels["root"], project) for file in files)
    began = {one.name: one.began for one in transcripts}

    def observe_until(moment: datetime) -> None:
        store = installation.home / STORES[labels["host"]]
        store.mkdir(parents=True, exist_ok=True)
        for one in transcripts:
            if one.ended < moment and not (store / one.name).exists():
                (store / one.name).write_text(one.text)
        installation.variables["TOTAL_RECALL_NOW"] = moment.isoformat()
        installation.run("observer")

    for case in sorted(labels["left_off"], key=lambda case: began[case["session"]]):
        observe_until(began[case["session"]])
        yield (
            "left off",
            holds(case["pattern"], installation.run("context", "--project", project).output),
        )
    observe_until(transcripts[-1].ended + timedelta(hours=12))
    installation.run("index")
    plain = plain_index(installation)
    for case in labels["questions"]:
        question = case["question"]
        for mode in ("hybrid", "keyword"):
            options = ["--project", project, "--mode", mode, "--budget", BUDGET_TOKENS]
            printed = installation.run("recall", *options, "--", question).output
            yield f"answered, {mode}", holds(case["answer"], printed)
        yield "answered, plain FTS5", holds(case["answer"], plain_search(plain, question))


def load(file: Path, root: str, project: Path) -> Transcript:
    text = lzma.decompress(file.read_bytes()).decode().replace(root, str(project))
    for folder in set(re.findall(rf'"cwd": ?"({re.escape(str(project))}[^"]*)"', text)):
        os.makedirs(folder, exist_ok=True)
    stamps = re.findall(r'(?<!\\)"timestamp": ?"(20[^"]+Z)"', text)
    first, last = (datetime.fromisoformat(pick(stamps)) for pick in (min, max))
    return Transcript(last, first, file.stem, text)


def holds(patterns: list[str], printed: str) -> bool:
    line = " ".join(printed.split())
    return any(re.search(pattern, line, re.IGNORECASE) for pattern in patterns)


def plain_index(installation: Scratch) -> sqlite3.Connection:
    """The archive's dialogue and plans, in pieces of 800 characters."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE pieces USING fts5 (terms, text UNINDEXED, tokenize=porter)")
    for day in installation.workspace.glob("memory/sessions/*.jsonl"):
        records: Iterator[Any] = map(json.loads, day.read_bytes().splitlines())
        for text in (one["text"] for one in records if one.get("type", "plan") == "plan"):
            pieces = re.findall(r"(?s).{1,800}", text)
            db.executemany("INSERT INTO pieces VALUES (?, ?)", ((terms(p), p) for p in pieces))
    return db


def plain_search(db: sqlite3.Connection, question: str) -> str:
    wanted = " OR ".join(
        f'"{term}"' for term in terms(question.lower()).split() if term not in STOPWORDS
    )
    rows = db.execute("SELECT text FROM pieces(?) ORDER BY rank LIMIT 20", [wanted])
    return "\n".join(text for (text,) in rows).encode()[: 4 * BUDGET_TOKENS].decode(errors="ignore")


def terms(text: str) -> str:
    """Japanese has no spaces, so it goes by pairs of characters."""
    pairs = re.findall(r"(?=([\u3040-\u9fff]{2}))", text)
    return " ".join([*re.findall(r"[^\W\u3040-\u9fff]+", text), *pairs])


if __name__ == "__main__":
    main()
