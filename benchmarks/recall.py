"""Recall@10 on LoCoMo and BEAM in each mode, beside plain FTS5.

python -m benchmarks.recall [keyword] [hybrid] [deep]
"""

import json
import re
import sqlite3
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta

from benchmarks.datasets import Conversation, beam, locomo
from benchmarks.harness import Scratch, scratch
from benchmarks.models import use_models

# Name "deep" to have it too. It takes a quarter of an hour.
MODES = ("keyword", "hybrid")
LIMIT = 10


def main(modes: Sequence[str] = MODES) -> None:
    sets = {"LoCoMo": locomo(), "BEAM": beam()}
    shares = {name: measure(conversations, modes) for name, conversations in sets.items()}
    print("| Recall@10 (any hit) |", " | ".join(shares), "|")
    print("|---" * (len(shares) + 1) + "|")
    for method in ("plain FTS5", *modes):
        print(f"| {method} |", " | ".join(cell(found[method]) for found in shares.values()), "|")
    print("| questions |", " | ".join(str(len(found[modes[0]])) for found in shares.values()), "|")


def cell(shares: list[float]) -> str:
    any_hit = statistics.fmean(share > 0 for share in shares)
    return f"{100 * statistics.fmean(shares):.1f} ({100 * any_hit:.1f})"


def measure(conversations: list[Conversation], modes: Sequence[str]) -> dict[str, list[float]]:
    """For each method and question, the share of its evidence that was found."""
    shares = defaultdict(list)
    for conversation in conversations:
        with scratch() as installation:
            load(installation, conversation, needs_models=set(modes) != {"keyword"})
            results = {mode: recall(installation, conversation, mode) for mode in modes}
        for method, found in {"plain FTS5": plain_fts5(conversation), **results}.items():
            for question, ids in zip(conversation.questions, found, strict=True):
                shares[method].append(len(ids & set(question.evidence)) / len(question.evidence))
    return shares


def load(installation: Scratch, conversation: Conversation, *, needs_models: bool) -> None:
    chat = installation.home / "chat.jsonl"
    conversation.write_chat(chat)
    now = conversation.ended + timedelta(hours=1)
    installation.variables["TOTAL_RECALL_NOW"] = now.isoformat()
    installation.run("observer", chat)
    if needs_models:
        use_models(installation)
        installation.run("index")


def recall(installation: Scratch, conversation: Conversation, mode: str) -> list[set[str]]:
    lines = "".join(" ".join(question.text.split()) + "\n" for question in conversation.questions)
    options = ["--batch", "--kind", "message", "--limit", LIMIT, "--mode", mode]
    answers = installation.run("recall", *options, input=lines).output.splitlines()
    return [{hit["message_id"] for hit in json.loads(answer)["data"]} for answer in answers]


def plain_fts5(conversation: Conversation) -> list[set[str]]:
    """BM25 with the Porter stemmer, for any of the question's words."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE turns USING fts5 (id UNINDEXED, text, tokenize=porter)")
    rows = [(turn.id, turn.content) for turn in conversation.turns]
    db.executemany("INSERT INTO turns VALUES (?, ?)", rows)
    results = []
    for question in conversation.questions:
        any_word = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question.text))
        query = "SELECT id FROM turns WHERE turns MATCH ? ORDER BY rank LIMIT ?"
        results.append({id for (id,) in db.execute(query, [any_word, LIMIT])})
    db.close()
    return results


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {*MODES, "deep"}:
        raise SystemExit(__doc__)
    main(sys.argv[1:] or MODES)
