"""Turn the public LoCoMo and BEAM data sets into chat JSONL and questions with evidence.

Neither set ships with the project. TOTAL_RECALL_DATA names a folder that holds
`locomo/*.json` and `beam/<n>/chat.json`, in their authors' formats.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

# Category 5 holds the questions that have no answer.
LOCOMO_CATEGORIES = {1, 2, 3, 4}
# Loose on purpose: a few evidence strings are malformed, such as "D8:6; D9:17" and "D:11:26".
LOCOMO_EVIDENCE = re.compile(r"D:?(\d+):(\d+)")
CAPTION_START = " [image: "
BEAM_LABEL = re.compile(r"\s*->->[^\n]*\s*\Z")


@dataclass(frozen=True)
class Turn:
    """One line of chat JSONL."""

    id: str
    session: str
    timestamp: str
    role: str
    name: str
    content: str


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    category: str
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class Conversation:
    name: str
    turns: tuple[Turn, ...]
    questions: tuple[Question, ...]

    @property
    def ended(self) -> datetime:
        return max(datetime.fromisoformat(turn.timestamp) for turn in self.turns)

    def write_chat(self, path: Path) -> None:
        lines = (json.dumps(asdict(turn), ensure_ascii=False) + "\n" for turn in self.turns)
        path.write_text("".join(lines), encoding="utf-8")


def locomo() -> list[Conversation]:
    files = data_files("locomo/*.json")
    return [_locomo_conversation(sample) for path in files for sample in _read(path)]


def beam() -> list[Conversation]:
    return [_beam_conversation(path.parent) for path in data_files("beam/*/chat.json")]


def data_files(pattern: str) -> list[Path]:
    folder = os.environ.get("TOTAL_RECALL_DATA")
    files = sorted(Path(folder).glob(pattern)) if folder else []
    if not files:
        raise SystemExit(f"Set TOTAL_RECALL_DATA to a folder that holds {pattern}")
    return files


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _locomo_conversation(sample: dict[str, Any]) -> Conversation:
    turns = tuple(_locomo_turns(sample["conversation"]))
    known = {turn.id for turn in turns}
    questions = []
    for item in sample["qa"]:
        pairs = LOCOMO_EVIDENCE.findall(" ".join(item.get("evidence", [])))
        cited = dict.fromkeys(f"D{int(session)}:{int(turn)}" for session, turn in pairs)
        evidence = tuple(turn_id for turn_id in cited if turn_id in known)
        if evidence and item["category"] in LOCOMO_CATEGORIES:
            answer, category = str(item["answer"]), str(item["category"])
            questions.append(Question(item["question"], answer, category, evidence))
    return Conversation(sample["sample_id"], turns, tuple(questions))


def _locomo_turns(conversation: dict[str, Any]) -> Iterator[Turn]:
    sessions = [key for key in conversation if re.fullmatch(r"session_\d+", key)]
    for session in sorted(sessions, key=lambda key: int(key.removeprefix("session_"))):
        timestamp = _utc(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
        for turn in conversation[session]:
            caption = f"{CAPTION_START}{turn['blip_caption']}]" if turn.get("blip_caption") else ""
            content = turn["text"] + caption
            yield Turn(turn["dia_id"], session, timestamp, "user", turn["speaker"], content)


def _beam_conversation(folder: Path) -> Conversation:
    turns = tuple(turn for batch in _read(folder / "chat.json") for turn in _beam_turns(batch))
    known = {turn.id for turn in turns}
    questions = []
    for category, items in _read(folder / "probing_questions/probing_questions.json").items():
        for item in items:
            cited = dict.fromkeys(_flatten(item.get("source_chat_ids")))
            evidence = tuple(turn_id for turn_id in cited if turn_id in known)
            if evidence:
                answer = str(item.get("answer", ""))
                questions.append(Question(item["question"], answer, category, evidence))
    return Conversation(f"beam-{folder.name}", turns, tuple(questions))


def _beam_turns(batch: dict[str, Any]) -> Iterator[Turn]:
    messages = [message for exchange in batch["turns"] for message in exchange]
    anchor = next(part["time_anchor"] for part in [*messages, batch] if part.get("time_anchor"))
    session, timestamp = f"batch_{batch['batch_number']}", _utc(anchor, "%B-%d-%Y")
    for message in messages:
        # The closing marker would leak the labels.
        content = BEAM_LABEL.sub("", message["content"])
        yield Turn(str(message["id"]), session, timestamp, message["role"], "", content)


def _flatten(ids: object) -> Iterator[str]:
    if isinstance(ids, dict | list):
        for part in ids.values() if isinstance(ids, dict) else ids:
            yield from _flatten(part)
    elif ids is not None:
        yield str(ids)


def _utc(text: str, layout: str) -> str:
    return datetime.strptime(text, layout).replace(tzinfo=UTC).isoformat()
