"""What each `forget` erased, as hashes by which another machine finds the same in its own files."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from total_recall.clock import stamp
from total_recall.forgetting.inventory import Inventory, Item
from total_recall.forgetting.reach import Reach, spread, statement_of
from total_recall.forgetting.wording import LONGEST_PHRASE_WORDS, Wording, phrase_words
from total_recall.text.digest import digest
from total_recall.text.sentences import sentences
from total_recall.text.values import strings
from total_recall.vault.store import Vault
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.records import Record

# When each node was created. Its id alone may name another node on another machine.
Births = Mapping[str, str]


def erasures_file(workspace: Workspace) -> Path:
    return workspace.paths.state / "erasures.jsonl"


def births_in(workspace: Workspace) -> Births:
    return {node.id: stamp(node.created) for node in Vault(workspace).contents().nodes}


def record_erasure(workspace: Workspace, plan: Plan, reach: Reach) -> None:
    if not reach.removed and not reach.cut:
        return
    births, wording = births_in(workspace), reach.wording
    # A query is often one short word, whose hash would give it away.
    items = (*reach.removed, *reach.cut)
    matched = (text for item in items for text in wording.asked_for(statement_of(item)))
    phrases = map(phrase_words, {*wording.phrases, *Wording(matched).phrases})
    record = {
        "id": secrets.token_hex(8),
        "at": stamp(workspace.now()),
        "removed": sorted({mark for item in reach.removed for mark in _marks(item, births)}),
        "cut": sorted({mark for item in reach.cut for mark in _marks(item, births)}),
        "phrases": sorted(
            {_sign(words) for words in phrases if len(words) <= LONGEST_PHRASE_WORDS}
        ),
    }
    plan.append_records(erasures_file(workspace), [record])


def reach_again(given: Iterable[Item], births: Births, erasures: Sequence[Record]) -> Reach:
    """What erasures that were made elsewhere reach among these items."""
    removed, cut, signs = (
        {mark for erasure in erasures for mark in strings(erasure.get(key))}
        for key in ("removed", "cut", "phrases")
    )
    lengths = {int(count) for sign in signs if (count := sign.partition(":")[0]).isdecimal()}
    items, told, phrases = Inventory(given), [], set()
    for item in items:
        marks = _marks(item, births)
        if not removed.isdisjoint([*marks, *map(_mark, item.sources)]):
            told.append(item)
        is_marked = any(mark in removed or mark in cut for mark in marks)
        pieces = _pieces(item, is_marked, () if cut.isdisjoint(marks) else lengths) if signs else ()
        phrases |= {" ".join(words) for words in pieces if _sign(words) in signs}
    return spread(items, told, Wording(phrases))


def _pieces(item: Item, is_marked: bool, lengths: Iterable[int]) -> Iterator[list[str]]:
    """The parts of a text that may be a phrase. Only a text that was cut is searched throughout."""
    whole = {item.text, statement_of(item)}
    yield from map(phrase_words, whole)
    if is_marked or item.kind != "message":
        yield from (phrase_words(sentence) for text in whole for sentence in sentences(text))
    for length in lengths:
        words = phrase_words(item.text)
        yield from (words[start : start + length] for start in range(len(words) - length + 1))


def _marks(item: Item, births: Births) -> list[str]:
    if item.kind == "node":
        return [_mark(item.id, item.project, part) for part in (item.text, births.get(item.id, ""))]
    # Each machine numbers its own chunks.
    return [_mark(item.id, item.text) if item.id.startswith("CHUNK-") else _mark(item.id)]


def _mark(*parts: str) -> str:
    return digest("erased", *parts, length=20)


def _sign(words: list[str]) -> str:
    return f"{len(words)}:{digest(*map(str.lower, words), length=20)}"
