"""A lesson is a node with a tag, and with keys by which its command and its error are known."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from total_recall.core.text.display import as_outside, digest, one_line, shorten
from total_recall.core.text.values import strings
from total_recall.store.lessons.runs import Run
from total_recall.store.lessons.signatures import command_keys, error_key, signature
from total_recall.store.vault.node import Node, freshness

TAG = "lesson"
# Below this a lesson is no longer offered.
FADED = 0.1

_HALF_LIFE_DAYS = 30
# An edit most often mends one mistake, while a command mends the surroundings.
_FIRST_CONFIDENCE = 0.6
_FIRST_CONFIDENCE_OF_EDITS = 0.4
_SHOWN_CHARACTERS = 120


class Lesson(NamedTuple):
    node: Node
    command: str
    family: str
    error: str
    steps: frozenset[str]

    def confidence(self, now: datetime) -> float:
        return self.node.confidence * freshness(self.node, now)

    @property
    def program(self) -> str:
        """A word that each similar command has, or nothing if that is not known."""
        whole = re.match(r"`(.*?)(?<!\.\.\.)` failed with", self.node.body)
        return re.split(r"\W|N", signature(whole[1]).rpartition(" && ")[2])[0] if whole else ""


def lessons_among(nodes: Iterable[Node]) -> list[Lesson]:
    return [
        Lesson(
            node,
            command=str(keys.get("command")),
            family=str(keys.get("family")),
            error=str(keys.get("error")),
            steps=frozenset(strings(keys.get("steps"))),
        )
        for node in nodes
        if node.is_active and isinstance(keys := node.front_matter.get("x_lesson"), dict)
    ]


def candidate(failure: Run, steps: Sequence[Run], success: Run) -> Node:
    """A command's output may hold anybody's words, so it is quoted."""
    fix = [f"editing {step.edited}" if step.edited else _code(step.command) for step in steps]
    outcome = f" after {', then '.join(fix)}" if fix else ""
    if not steps or success.command != failure.command:
        outcome = f" as {_code(success.command)}{outcome}"
    problem = f"{_code(failure.command)} failed with {as_outside(failure.error)}"
    command, family = command_keys(failure.command)
    moment = datetime.fromtimestamp(success.time, UTC)
    only_edits = bool(steps) and all(step.edited for step in steps)
    return Node(
        id=f"lesson-{digest(failure.id, length=8)}",
        body=f"{problem}. It worked{outcome}.",
        origin="agent",
        category="patterns",
        project=failure.project,
        tags=(TAG,),
        importance=2,
        confidence=_FIRST_CONFIDENCE_OF_EDITS if only_edits else _FIRST_CONFIDENCE,
        half_life_days=_HALF_LIFE_DAYS,
        created=moment,
        front_matter={
            "x_lesson": {
                "command": command,
                "family": family,
                "error": error_key(failure.error),
                "steps": sorted(map(step_key, steps or [success])),
            }
        },
    )


def step_key(step: Run) -> str:
    return digest(step.edited, one_line(step.command))


def _code(command: str) -> str:
    return f"`{shorten(one_line(command), _SHOWN_CHARACTERS)}`"
