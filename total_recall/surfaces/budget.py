"""Fits sections of lines into a budget of tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from total_recall.text.display import count_tokens


@dataclass
class Section:
    title: str
    # Each section is sure of this share. What one leaves unused goes to the others, in order.
    share: float
    # The most important first.
    lines: Sequence[str]
    # The key that puts the chosen lines in reading order, from their place in `lines`.
    order: Callable[[int], Any] = int
    chosen: set[int] = field(default_factory=set)

    def take(self, tokens: int) -> int:
        """Choose more lines, and return what they cost."""
        spent = 0
        for position, line in enumerate(self.lines):
            cost = count_tokens(f"{line}\n" if self.chosen else f"\n## {self.title}\n{line}\n")
            if position not in self.chosen and spent + cost <= tokens:
                self.chosen.add(position)
                spent += cost
        return spent

    def shown(self) -> list[str]:
        return [self.lines[position] for position in sorted(self.chosen, key=self.order)]


def fit(sections: Sequence[Section], tokens: int) -> list[Section]:
    """The sections that got any room."""
    left = tokens - sum(section.take(int(tokens * section.share)) for section in sections)
    for section in sections:
        left -= section.take(left)
    return [section for section in sections if section.chosen]
