"""Finds rejected words in a candidate, also where they are only a part of it."""

import re
from collections.abc import Iterator

from total_recall.core.text.sentences import sentences
from total_recall.store.vault.node import Node
from total_recall.store.vault.tombstones import Tombstones, clauses, is_distinctive

# A tombstone is only a hash, so each passage has to be tried. This bounds their number.
_MOST_SENTENCES = 4
# A list's or a heading's marker, and a label such as "Asked:".
_OPENING = r"^[\s#>*-]*(?:\w+(?: \w+)?: +)?"


def rejected_passages(tombstones: Tombstones, node: Node) -> list[str]:
    """The user may quote rejected words. Nobody else may."""
    is_searched = not node.is_approved and tombstones.path.exists()
    passages = dict.fromkeys((node.body, *(_passages(node.body) if is_searched else ())))
    return [passage for passage in passages if tombstones.find(passage)]


def _passages(text: str) -> Iterator[str]:
    yield re.sub(_OPENING, "", text) or text
    found = [sentence for line in text.split("\n") for sentence in sentences(line)]
    runs = (
        " ".join(found[start : start + length])
        for start in range(len(found))
        for length in range(1, _MOST_SENTENCES + 1)
    )
    for passage in (*text.split("\n\n"), *text.split("\n"), *runs):
        bare = re.sub(_OPENING, "", passage)
        if is_distinctive(bare):
            yield from (passage, bare)
    for sentence in found:
        yield from clauses(sentence)
