"""Fits sections of lines into a budget of tokens. Hooks load this, so it imports little."""

from collections.abc import Callable, Sequence

from total_recall.text.display import count_tokens
from total_recall.text.markers import as_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Section:
    def __init__(
        self, title: str, share: float, lines: Sequence[str], order: "Callable[[int], Any]" = int
    ) -> None:
        self.title = title
        # Each section is sure of this share. What one leaves unused goes to the others, in order.
        self.share = share
        # The most important first.
        self.lines = lines
        # The key that puts the chosen lines in reading order, from their place in `lines`.
        self.order = order
        self.chosen: set[int] = set()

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


def render(heading: str, sections: Sequence[Section], tokens: int) -> str:
    """As much as fits, wrapped for an agent. Empty if no line does."""
    chosen = fit(sections, tokens - count_tokens(as_context(heading) + "\n"))
    blocks = ["\n".join([f"## {section.title}", *section.shown()]) for section in chosen]
    return as_context("\n\n".join([heading, *blocks])) if blocks else ""
