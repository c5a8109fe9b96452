"""How many of LoCoMo's answers the built-in observer keeps, and in how many words."""

import re
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.datasets import CAPTION_START, Conversation, locomo
from benchmarks.harness import scratch
from benchmarks.models import use_models

BULLET = re.compile(r"\s*- (?:[🔴🟡🟢] )?(?:\d\d:\d\d )?(.*)")
COMMENT = re.compile(r"<!--.*?-->")


class Tally(NamedTuple):
    kept: int
    answers: int
    kept_with_captions: int
    answers_with_captions: int
    note_words: int
    conversation_words: int

    def row(self, name: str) -> str:
        return (
            f"| {name} | {100 * self.kept / self.answers:.1f} of {self.answers}"
            f" | {100 * self.kept_with_captions / self.answers_with_captions:.1f}"
            f" of {self.answers_with_captions}"
            f" | {100 * self.note_words / self.conversation_words:.1f}% |"
        )


def main() -> None:
    tallies = {conversation.name: measure(conversation) for conversation in locomo()}
    print("| Conversation | Retention | Counting answers in image captions | Size |")
    print("|---|---|---|---|")
    for name, tally in tallies.items():
        print(tally.row(name))
    print(Tally(*map(sum, zip(*tallies.values(), strict=True))).row("all"))


def measure(conversation: Conversation) -> Tally:
    notes = observe(conversation).casefold()
    whole = {turn.id: turn.content for turn in conversation.turns}
    spoken = {turn_id: text.partition(CAPTION_START)[0] for turn_id, text in whole.items()}
    said, shown = quoted_answers(conversation, spoken), quoted_answers(conversation, whole)
    return Tally(
        kept=sum(answer in notes for answer in said),
        answers=len(said),
        kept_with_captions=sum(answer in notes for answer in shown),
        answers_with_captions=len(shown),
        note_words=len(notes.split()),
        conversation_words=sum(len(text.split()) for text in whole.values()),
    )


def quoted_answers(conversation: Conversation, turns: dict[str, str]) -> list[str]:
    """The answers that occur word for word in one of their evidence turns."""
    return [
        answer
        for question in conversation.questions
        if len(answer := question.answer.casefold().strip(' ."')) > 3
        and any(answer in turns[turn_id].casefold() for turn_id in question.evidence)
    ]


def observe(conversation: Conversation) -> str:
    with scratch() as installation:
        chat = installation.home / "chat.jsonl"
        conversation.write_chat(chat)
        now = conversation.ended + timedelta(hours=1)
        installation.variables["TOTAL_RECALL_NOW"] = now.isoformat()
        use_models(installation)
        installation.run("index")
        installation.run("observer", chat)
        return read_notes(installation.workspace / "memory")


def read_notes(memory: Path) -> str:
    files = [*memory.glob("observations.md"), *memory.glob("archive/**/*.md")]
    lines = [line for path in files for line in path.read_text(encoding="utf-8").splitlines()]
    return "\n".join(COMMENT.sub("", note[1]) for line in lines if (note := BULLET.match(line)))


if __name__ == "__main__":
    main()
