"""A year of invented conversation, of any length, as chat JSONL."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.datasets import beam, locomo

NOW = datetime(2031, 4, 8, 9, tzinfo=UTC)
HISTORY = timedelta(days=365)
SESSION_MESSAGES = 40


class Chatter:
    """Invents messages by walking from word to word as the public conversations do.

    So no two are alike, and words and phrases are as common as in real talk.
    """

    def __init__(self) -> None:
        conversations = locomo() + beam()
        self.questions = [question.text for one in conversations for question in one.questions]
        self._texts = [turn.content.split() for one in conversations for turn in one.turns]
        self._followers: dict[str, list[str]] = {}
        for words in self._texts:
            for word, follower in zip(words, [*words[1:], "The"], strict=True):
                self._followers.setdefault(word, []).append(follower)

    def write(self, path: Path, count: int) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(message) + "\n" for message in self._messages(count))

    def _messages(self, count: int) -> Iterator[dict[str, str]]:
        chance = random.Random(count)
        for number in range(count):
            session, turn = divmod(number, SESSION_MESSAGES)
            began = NOW - HISTORY * (1 - session * SESSION_MESSAGES / count)
            yield {
                "id": str(number),
                "session": f"session-{session}",
                "timestamp": (began + timedelta(seconds=30 * turn)).isoformat(),
                "role": "assistant" if turn % 2 else "user",
                "content": self._text(chance),
            }

    def _text(self, chance: random.Random) -> str:
        words = chance.choice(self._texts)[:1] or ["The"]
        length = min(chance.lognormvariate(3.2, 0.8), 400)
        while len(words) < length or (words[-1][-1] not in ".?!" and len(words) < 2 * length):
            words.append(chance.choice(self._followers[words[-1]]))
        return " ".join(words)
