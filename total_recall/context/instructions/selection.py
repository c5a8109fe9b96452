"""Which nodes go into a file, and the line that each becomes."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text import block
from total_recall.core.text.display import count_tokens, one_line
from total_recall.store.vault.node import Node

RULES_HEADING = "Standing rules from the user"


class Selection(NamedTuple):
    heading: str
    # By node id, in order.
    lines: dict[str, str]
    left_out: tuple[str, ...] = ()


def holds_in(node: Node, project: str, agent: str = "") -> bool:
    """A node for one team, user or task is reached only by recall."""
    is_narrower = node.team or node.user or node.task
    return node.project in ("", project) and node.agent in ("", agent) and not is_narrower


def by_importance(nodes: Iterable[Node]) -> list[Node]:
    """The clock plays no part, so a file changes only when the vault does."""
    return sorted(
        nodes, key=lambda node: (-node.importance, not node.project, node.created, node.id)
    )


def choose_rules(nodes: Iterable[Node]) -> Selection:
    """A rule that is cut short may say something else, so each goes in whole or not at all."""
    lines: dict[str, str] = {}
    left_out = []
    for node in by_importance(node for node in nodes if node.is_invariant):
        line = line_of(node)
        if fits([*lines.values(), line]):
            lines[node.id] = line
        else:
            left_out.append(node.id)
    return Selection(RULES_HEADING, lines, tuple(left_out))


def fits(items: Sequence[str]) -> bool:
    return count_tokens(block.render(RULES_HEADING, items)) < limits.RULES_TOKENS


def statement(node: Node) -> str:
    """All that a node says, on one line."""
    body = node.body.strip()
    title = "" if node.text == body else node.title
    if "```" not in body:  # in code, # starts a comment and not a heading
        body = re.sub(r"(?m)^#{1,6} (.*)\n", r"\1: ", body)
    return one_line(f"{title.rstrip('.:')}: {body}" if title and body else title or body)


def line_of(node: Node) -> str:
    return as_item(statement(node))


def as_item(text: str) -> str:
    """A list item that can open no tag of ours, no code fence and no import."""
    text = re.sub("(?i)<(?=/?total-recall)", "‹", text)
    text = re.sub(r"^(?=```|~~~)", r"\\", text)
    return "- " + re.sub(r"(?<![^\W_])\\*@(?=[\w./~])", _harmless_at, text)


def _harmless_at(at: re.Match[str]) -> str:
    """Agents load the file that `@path` names, unless it is escaped or in code."""
    before, after = at.string[: at.start()], at.string[at.end() :]
    has_plain_spans = "``" not in at.string and "\\`" not in at.string
    opens_code = before.endswith("`") and before.count("`") % 2 and "`" in after
    return at[0] if has_plain_spans and opens_code else "\\@"
