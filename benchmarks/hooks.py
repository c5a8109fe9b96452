"""What hooks cost, as a ratio to starting Python, and when the prompt hook speaks.

    python -m benchmarks.hooks [MESSAGES]

The store is made of sentences from LoCoMo and BEAM, so that words are as common as in real
conversations. It has a node for every ten messages. The prompts are model-written. Those on even
lines were held out while the bar was set.
"""

import json
import random
import re
import statistics
import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from benchmarks import datasets
from benchmarks.harness import PROGRAM, Run, Scratch, scratch
from total_recall.context.hooks.prepared import TaskQueue

MESSAGES = 100_000
PROJECTS = 10
RUNS = 100
PROMPT_WORDS = 85

PROMPTS = Path(__file__).with_name("hook_prompts")
UNRELATED = (PROMPTS / "unrelated.txt").read_text(encoding="utf-8").splitlines()
RELATED = list(map(json.loads, (PROMPTS / "related.jsonl").read_bytes().splitlines()))


def real_sentences() -> list[str]:
    turns = (turn for one in datasets.locomo() + datasets.beam() for turn in one.turns)
    found = (part for turn in turns for part in re.split(r"(?<=[.!?])\s+|\n", turn.content))
    return sorted({part for part in found if 5 <= len(part.split()) <= 40 and part[0].isalpha()})


def fill(site: Scratch, sentences: Sequence[str], messages: int) -> None:
    """Half a year of messages. Those that the related prompts ask about lie among them."""
    chance, now = random.Random(0), datetime.now(UTC)
    texts = [" ".join(chance.sample(sentences, chance.randint(1, 3))) for _ in range(messages)]
    places = chance.sample(range(0, messages, 2), len(RELATED))
    planted = dict(zip(places, (pair["memory"] for pair in RELATED), strict=True))
    with (site.home / "chat.jsonl").open("w") as chat:
        for number, text in enumerate(texts):
            project = 0 if number in planted else number // 40 % PROJECTS
            record = {
                "session": f"s{number // 40}",
                "timestamp": (now - timedelta(days=181 - 180 * number / messages)).isoformat(),
                "role": "assistant" if number % 2 else "user",
                "cwd": str(site.home / f"project-{project}"),
                "content": planted.get(number, text),
            }
            chat.write(json.dumps(record) + "\n")
    facts = site.workspace / "memory" / "vault" / "facts"
    facts.mkdir(parents=True)
    for number in range(messages // 10):
        head = f"slug: fact-{number}\ncategory: facts\nx_origin: user\ncreated: {now:%Y-%m-%d}"
        (facts / f"fact-{number}.md").write_text(f"---\n{head}\n---\n{chance.choice(sentences)}\n")
    site.run("observer", site.home / "chat.jsonl")


class Agent:
    def __init__(self, site: Scratch, programs: Path) -> None:
        self._site, self._programs, self._sessions = site, programs, count()

    def bare_python(self) -> Run:
        return self._site.execute([str(self._programs / "python"), "-c", "pass"])

    def send(self, name: str, **fields: str) -> Run:
        """Each event is of a new session, so nothing is held back as a repeat."""
        event = {
            "hook_event_name": name,
            "session_id": f"session-{next(self._sessions)}",
            "cwd": str(self._site.home / "project-0"),
        }
        command = [str(self._programs / "total-recall"), "hook", "claude-code"]
        return self._site.execute(command, json.dumps(event | fields))

    def ask(self, prompt: str) -> str:
        return self.send("UserPromptSubmit", prompt=prompt).output

    def ratios(self, name: str, events: Sequence[dict[str, str]]) -> str:
        pairs = [(self.bare_python(), self.send(name, **event)) for event in events]
        bare = statistics.median(python.seconds for python, _ in pairs)
        ours = [hook.seconds for _, hook in pairs]
        median, slow = statistics.median(ours), statistics.quantiles(ours, n=20)[-1]
        return (
            f"median {median * 1000:.0f} ms, {median / bare:.1f} times bare Python "
            f"({bare * 1000:.0f} ms); 95th percentile {slow / bare:.1f} times"
        )


def long_prompts(sentences: Sequence[str]) -> list[dict[str, str]]:
    """Made of stored sentences, which gives the hook the most to weigh."""
    chance = random.Random(1)
    words = (" ".join(chance.sample(sentences, 17)).split()[:PROMPT_WORDS] for _ in range(RUNS))
    return [{"prompt": " ".join(prompt)} for prompt in words]


def share(results: Sequence[bool]) -> str:
    held_out = results[1::2]
    return f"{sum(results)} of {len(results)} (held out: {sum(held_out)} of {len(held_out)})"


def main(messages: int = MESSAGES) -> None:
    sentences = real_sentences()
    with scratch() as site:
        agent = Agent(site, Path(PROGRAM).parent)
        fill(site, sentences, messages)
        agent.send("SessionStart", source="startup")
        TaskQueue(str(site.workspace)).wait(time.monotonic() + 120)
        told = agent.send("SessionStart", source="startup").output
        print(
            f"{messages:,} messages, {messages // 10:,} nodes, {len(told):,} characters of context"
        )
        starts = agent.ratios("SessionStart", [{"source": "startup"}] * RUNS)
        print(f"session start: {starts} (target: 3)", flush=True)
        prompts = agent.ratios("UserPromptSubmit", long_prompts(sentences))
        print(f"{PROMPT_WORDS}-word prompt: {prompts} (targets: 4 and 6)", flush=True)
        silent = [not agent.ask(prompt) for prompt in UNRELATED]
        print(f"silent on unrelated prompts: {share(silent)} (target: 90)")
        found = [pair["memory"].rstrip(".") in agent.ask(pair["prompt"]) for pair in RELATED]
        print(f"found on related prompts: {share(found)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
