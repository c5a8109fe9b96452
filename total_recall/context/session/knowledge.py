"""The vault's part of the context."""

import heapq
from collections.abc import Collection, Sequence
from datetime import datetime

from total_recall.context.instructions.selection import by_importance, holds_in, line_of, statement
from total_recall.context.session.budget import Section
from total_recall.context.session.lines import said
from total_recall.core import limits
from total_recall.core.text.sameness import normal_form
from total_recall.store.vault.node import Node, freshness

# More lines than a budget of any usual size has room for.
_MOST_LINES = 200
_OWN_PROJECT_BONUS = 1


class Knowledge:
    def __init__(
        self, nodes: Sequence[Node], project: str, host: str, loaded: Collection[str], now: datetime
    ) -> None:
        """`loaded` has the lines that the host reads from its instruction files."""
        here = [node for node in nodes if node.is_active and holds_in(node, project, host)]
        rules = by_importance(node for node in here if node.is_invariant)[:_MOST_LINES]
        others = [node for node in here if not node.is_invariant]
        handoffs = (node for node in others if "handoff" in node.tags)
        lasting = (node for node in others if "handoff" not in node.tags and not node.is_record)
        self._rules = [node for node in rules if line_of(node) not in loaded]
        self._handoffs = heapq.nlargest(1, handoffs, key=lambda node: node.updated)
        self._lasting = heapq.nlargest(_MOST_LINES, lasting, key=lambda node: _rank(node, now))
        # What the host knows already.
        self.loaded_keys = {_key(node) for node in rules if line_of(node) in loaded}
        # A node that was made from a note says what the note says.
        self.keys_by_source = {
            source: _key(node) for node in (*self._lasting, *rules) for source in node.sources
        }

    def handoff(self) -> Section:
        return Section(
            "Handoff", 0.3, [_line(node, limits.HANDOFF_TOKENS) for node in self._handoffs]
        )

    def rules(self) -> Section:
        lines, keys = list(map(line_of, self._rules)), list(map(_key, self._rules))
        return Section("Standing rules", 1.2, lines, keys=keys)

    def lasting(self) -> Section:
        lines, keys = list(map(_line, self._lasting)), list(map(_key, self._lasting))
        return Section("Knowledge", 0.3, lines, keys=keys)


def _rank(node: Node, now: datetime) -> tuple[float, datetime]:
    weight = node.importance + _OWN_PROJECT_BONUS * bool(node.project)
    return weight * freshness(node, now), node.updated


def _line(node: Node, tokens: int = limits.LINE_TOKENS) -> str:
    origin = "user" if node.is_approved else node.origin
    mark = " (an agent's word)" if origin == "agent" else ""
    return f"- {said(statement(node), origin, tokens)}{mark}"


def _key(node: Node) -> str:
    return normal_form(node.body)
