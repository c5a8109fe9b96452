"""Fits sections of lines into a budget of tokens. Hooks load this, so it imports little."""

from collections.abc import Callable, Sequence

from total_recall.core.text.display import as_context, count_tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Section:
    def __init__(
        self,
        title: str,
        share: float,
        lines: Sequence[str],
        order: "Callable[[int], Any]" = int,
        keys: Sequence[str] = (),
    ) -> None:
        self.title = title
        # Its weight among the sections that have lines. What it leaves unused goes to the others.
        self.share = share
        # The most important first.
        self.lines = lines
        # The key that puts the chosen lines in reading order, from their place in `lines`.
        self.order = order
        # One for each line, if given. Lines with equal keys say the same, and only one is shown.
        self.keys = keys
        self.chosen: set[int] = set()

    def take(self, tokens: int, taken_keys: set[str]) -> int:
        """Choose more lines, and return what they cost."""
        spent = 0
        for position, line in enumerate(self.lines):
            cost = count_tokens(f"{line}\n" if self.chosen else f"\n## {self.title}\n{line}\n")
            key = self.keys[position] if self.keys else ""
            if position not in self.chosen and key not in taken_keys and spent + cost <= tokens:
                self.chosen.add(position)
                taken_keys.update([key] if key else [])
                spent += cost
        return spent

    def shown(self) -> list[str]:
        return [self.lines[position] for position in sorted(self.chosen, key=self.order)]


def fit(sections: Sequence[Section], tokens: int) -> list[Section]:
    """The sections that got any room."""
    sections = [section for section in sections if section.lines]
    tokens = min(tokens, 2**53)  # shares of it are floats
    whole = sum(section.share for section in sections)
    keys: set[str] = set()
    left = tokens - sum(each.take(int(tokens * each.share / whole), keys) for each in sections)
    for section in sections:
        left -= section.take(left, keys)
    return [section for section in sections if section.chosen]


def render(heading: str, sections: Sequence[Section], tokens: int) -> str:
    """As much as fits, wrapped for an agent. Empty if no line does."""
    chosen = fit(sections, tokens - count_tokens(as_context(heading) + "\n"))
    blocks = ["\n".join([f"## {section.title}", *section.shown()]) for section in chosen]
    return as_context("\n\n".join([heading, *blocks])) if blocks else ""
