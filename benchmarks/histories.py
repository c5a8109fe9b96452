"""On real coding histories: what `recall` answers, and what sessions are told unasked.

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
NOT_TYPED = ("isMeta", "isSidechain", "planContent", "isCompactSummary")
STORES = {"claude-code": ".claude/projects/p", "codex": ".codex/sessions"}


class Transcript(NamedTuple):
    ended: datetime
    began: datetime
    name: str
    text: str
    # Those that were plainly typed, by whose numbers the labels go.
    prompts: list[str]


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

    def observe_until(moment: datetime) -> None:
        store = installation.home / STORES[labels["host"]]
        store.mkdir(parents=True, exist_ok=True)
        for one in transcripts:
            if one.ended < moment and not (store / one.name).exists():
                (store / one.name).write_text(one.text)
        installation.variables["TOTAL_RECALL_NOW"] = moment.isoformat()
        installation.run("observer")

    def hook(session: Transcript, event: str, **fields: str) -> str:
        given = {
            "session_id": f"next-{session.name}",
            "cwd": str(project),
            "hook_event_name": event,
        }
        printed = installation.run("hook", labels["host"], input=json.dumps(given | fields)).output
        return (
            json.loads(printed or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        )

    today = None
    for session in sorted((one for one in transcripts if one.prompts), key=lambda one: one.began):
        observe_until(session.began)
        if session.began.date() != today:
            today = session.began.date()
            installation.run("dream")
        installation.run("index")
        told = hook(session, "SessionStart", source="startup")
        for case in labels["left_off"]:
            if case["session"] == session.name:
                yield "left off", holds(case["pattern"], told)
        for number, prompt in enumerate(session.prompts):
            told += (added := hook(session, "UserPromptSubmit", prompt=prompt))
            needs = [
                x for x in labels["needs"] if (x["session"], x["prompt"]) == (session.name, number)
            ]
            yield from (("told in time", holds(case["pattern"], told)) for case in needs)
            if not needs:
                yield "quiet otherwise", not added
    observe_until(transcripts[-1].ended + timedelta(hours=12))
    installation.run("dream")
    installation.run("index")
    yield from standing(installation, labels, project)
    plain = plain_index(installation)
    for case in labels["questions"]:
        question = case["question"]
        for mode in ("hybrid", "keyword"):
            options = ["--project", project, "--mode", mode, "--budget", BUDGET_TOKENS]
            printed = installation.run("recall", *options, "--", question).output
            yield f"answered, {mode}", holds(case["answer"], printed)
        yield "answered, plain FTS5", holds(case["answer"], plain_search(plain, question))


def standing(installation: Scratch, labels: Any, project: Path) -> Iterator[tuple[str, bool]]:
    context = installation.run("context", "--project", project).output
    yield from (("standing facts", holds(case["pattern"], context)) for case in labels["standing"])
    lasting = labels["lasting"] + [one for case in labels["standing"] for one in case["pattern"]]
    for file in installation.workspace.glob("memory/**/*.md"):
        for line in file.read_text().splitlines() if "observations" in str(file) else ():
            if re.search(r"dc:type=(rule|preference)\b", line):
                yield "true rules", holds(lasting, line.partition("<!--")[0])


def load(file: Path, root: str, project: Path) -> Transcript:
    text = lzma.decompress(file.read_bytes()).decode().replace(root, str(project))
    for folder in set(re.findall(rf'"cwd": ?"({re.escape(str(project))}[^"]*)"', text)):
        os.makedirs(folder, exist_ok=True)
    stamps = re.findall(r'(?<!\\)"timestamp": ?"(20[^"]+Z)"', text)
    first, last = (datetime.fromisoformat(pick(stamps)) for pick in (min, max))
    return Transcript(last, first, file.stem, text, list(typed_prompts(text)))


def typed_prompts(text: str) -> Iterator[str]:
    """Of a Claude Code or Codex transcript. A sub-agent has none."""
    for line in text.split("\n"):
        try:
            record = json.loads(line)
        except ValueError:
            continue
        payload, words = record.get("payload") or {}, ""
        if "subagent" in json.dumps(payload.get("source", "")):
            return
        if record.get("type") == "event_msg" and payload.get("type") == "user_message":
            words = payload.get("message") or ""
        elif record.get("type") == "user" and not any(map(record.get, NOT_TYPED)):
            words = record["message"]["content"]
        if not isinstance(words, str):
            words = "\n".join(part["text"] for part in words if part.get("type") == "text")
        if words.strip() and words.lstrip()[0] not in "<[":
            yield words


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
