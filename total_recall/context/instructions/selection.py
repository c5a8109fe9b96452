"""Which nodes go into an instruction file or a skill, and the line that each becomes."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text import block
from total_recall.core.text.display import clip_tokens, count_tokens, one_line
from total_recall.core.text.words import STOPWORDS, content_words, stem, words
from total_recall.store.vault.node import Node, as_slug

RULES_HEADING = "Standing rules from the user"

_HEADING = "From the user's memory"
_LINE_TOKENS = 250
# The least cosine at which a node counts as being about a skill.
_FLOOR = 0.1
# A word of the name or description says more about a skill than a word of its body.
_FRONT_WEIGHT = 3
# Any rule and any skill may have these, whatever its subject.
_FILLER = content_words(
    "agent always ask description first get keep make name need new one prefer run skill thing "
    "time use used user using want work"
)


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


class Skill(NamedTuple):
    names: frozenset[str]
    counts: Counter[str]


def read_skill(folder_name: str, text: str) -> Skill:
    """`text` is without our block, which would otherwise keep its own nodes relevant."""
    front = found[0] if (found := re.match(r"(?s)---\s.*?\n---", text)) else ""
    names = {folder_name, *re.findall(r"(?im)^name:(.*)", front)}
    counts = Counter(_terms(text) + _terms(f"{folder_name} {front}") * _FRONT_WEIGHT)
    return Skill(frozenset(map(as_slug, names)), counts)


class Router:
    """TF-IDF, with the nodes and the skills as its documents."""

    def __init__(self, nodes: Sequence[Node], skills: Sequence[Skill]) -> None:
        self._nodes = by_importance(nodes)
        terms = [set(_terms(" ".join([node.text, *node.tags]))) for node in self._nodes]
        documents = [*terms, *(set(skill.counts) for skill in skills)]
        spread = Counter(term for document in documents for term in document)
        self._rarity = {term: math.log(1 + len(documents) / n) for term, n in spread.items()}
        self._terms = terms
        self._lengths = [math.hypot(*(self._rarity[term] for term in each)) for each in terms]

    def choose(self, skill: Skill, may_enter: Callable[[Node], bool]) -> Selection:
        """Nodes that name the skill come first, then the closest."""
        scores = zip(self._scores(skill), self._nodes, strict=True)
        close = sorted((pair for pair in scores if pair[0] >= _FLOOR), key=lambda pair: -pair[0])
        named = [node for node in self._nodes if _is_routed(node, skill) and may_enter(node)]
        found = {node.id: node for node in (*named, *(n for _, n in close if may_enter(n)))}
        lines = {
            node.id: skill_line(node) for node in list(found.values())[: limits.NODES_PER_SKILL]
        }
        return Selection(
            _HEADING, lines, tuple(node.id for node in named[limits.NODES_PER_SKILL :])
        )

    def _scores(self, skill: Skill) -> list[float]:
        weights = {
            term: (1 + math.log(count)) * self._rarity[term] for term, count in skill.counts.items()
        }
        vocabulary, length = set(weights), math.hypot(*weights.values())
        named = set(_terms(" ".join(skill.names)))

        def cosine(terms: set[str], own_length: float) -> float:
            shared = terms & vocabulary
            if len(shared) < 2 and not shared & named:
                return 0  # one word in common is chance
            product = math.fsum(weights[term] * self._rarity[term] for term in shared)
            return round(product / (length * own_length), 9)

        return list(map(cosine, self._terms, self._lengths))


def skill_line(node: Node) -> str:
    return as_item(clip_tokens(statement(node), _LINE_TOKENS))


def _is_routed(node: Node, skill: Skill) -> bool:
    return any(as_slug(name) in skill.names for name in node.routes_to_skills)


def _terms(text: str) -> list[str]:
    stems = (stem(word) for word in words(text) if word not in STOPWORDS)
    return [term for term in stems if term not in _FILLER and not term.isdigit()]
