"""What is to be decided, and which answers there are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from total_recall.core import limits
from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line
from total_recall.core.text.redact import storable

Kind = Literal["yes-no", "choice", "score"]


_RANGE = r"(-?\d{1,9}) *(?:\.\.|-|–|to) *(-?\d{1,9})"


@dataclass(frozen=True)
class Question:
    text: str
    kind: Kind
    # Those of a score run from the lowest to the highest.
    answers: tuple[str, ...]
    fallback: str
    threshold: float
    # What is judged. Nobody knows who wrote it, so it counts as outside text.
    subject: str = ""

    def answer_like(self, written: object) -> str | None:
        """The answer that a model or a person meant, in the spelling that was given."""
        if isinstance(written, float) and written.is_integer():
            written = int(written)
        word = one_line(str(written)).casefold()
        if self.kind == "yes-no":
            word = {"true": "yes", "false": "no"}.get(word, word)
        return next((answer for answer in self.answers if answer.casefold() == word), None)


def pose(
    text: str,
    choices: Sequence[str],
    scale: str | None,
    fallback: str,
    threshold: float,
    subject: str,
) -> Question:
    if (length := len(text) + len(subject)) > limits.DECISION_CHARACTERS:
        raise BadUsage(
            f"the question and its input have {length:,} characters and the limit is "
            f"{limits.DECISION_CHARACTERS:,}; give only the part that matters"
        )
    text, subject = one_line(storable(text)), storable(subject).strip()
    if not text:
        raise BadUsage("the question is empty, or all of it is <private>")
    if not 0 <= threshold <= 1:
        raise BadUsage(f"--threshold is {threshold:g}; use a number from 0 to 1, such as 0.7")
    if not 0 < len(fallback := one_line(fallback)) <= limits.ANSWER_CHARACTERS:
        raise BadUsage(f"--fallback needs 1 to {limits.ANSWER_CHARACTERS} characters")
    return Question(text, *_answers(choices, scale), fallback, threshold, subject)


def _answers(choices: Sequence[str], scale: str | None) -> tuple[Kind, tuple[str, ...]]:
    if choices and scale is not None:
        raise BadUsage("give either --choice or --scale; with neither, the answer is yes or no")
    if choices:
        return "choice", _checked("--choice", choices)
    if scale is None:
        return "yes-no", ("yes", "no")
    if ends := re.fullmatch(_RANGE, scale.strip()):
        steps = range(int(ends[1]), int(ends[2]) + 1)[: limits.DECISION_ANSWERS + 1]
        return "score", _checked("--scale", list(map(str, steps)))
    return "score", _checked("--scale", scale.split(","))


def _checked(option: str, written: Sequence[str]) -> tuple[str, ...]:
    answers = tuple(map(one_line, written))
    if not 2 <= len(answers) <= limits.DECISION_ANSWERS:
        example = "1..5 or low,medium,high" if option == "--scale" else "--choice bug --choice idea"
        raise BadUsage(f"{option} needs 2 to {limits.DECISION_ANSWERS} answers, as in {example}")
    if not all(0 < len(answer) <= limits.ANSWER_CHARACTERS for answer in answers):
        raise BadUsage(f"each answer of {option} needs 1 to {limits.ANSWER_CHARACTERS} characters")
    if len({answer.casefold() for answer in answers}) < len(answers):
        raise BadUsage(f"{option} has the same answer twice")
    return answers
