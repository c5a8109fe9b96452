"""Works out all that must go with what the user named."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from total_recall.errors import BadUsage
from total_recall.forgetting.inventory import Item
from total_recall.forgetting.wording import Wording, is_spent
from total_recall.observations.note import split_speaker
from total_recall.text.markers import FORGOTTEN
from total_recall.text.sentences import sentences
from total_recall.text.words import content_words

# A sentence is behind a note if it has this share of the note's words, or the note of its words.
_SHARED = 0.6


class Request(NamedTuple):
    ids: Collection[str] = ()
    query: str = ""
    session: str = ""
    project: str = ""


class Reach(NamedTuple):
    removed: list[Item]
    # These hold other things too, and only lose the words.
    cut: list[Item]
    wording: Wording
    # What was named, in the words by which it could come again.
    statements: list[str]

    def ids(self, *kinds: str) -> set[str]:
        return {item.id for item in self.removed if not kinds or item.kind in kinds}


def find_reach(items: Sequence[Item], request: Request) -> Reach:
    related = _Relations(items)
    if request.query:
        return _reach_of_query(items, related, Wording(query=request.query))
    named = _named(items, request)
    # A session or a project is forgotten as a place: the same words said elsewhere stay.
    told = related.with_originals(named) if request.ids else named
    phrases = [phrase for item in told if request.ids for phrase in related.phrases_of(item)]
    statements = [
        text for item in told for text in (statement_of(item), *sentences(statement_of(item)))
    ]
    if not request.ids:
        items = _without_backed_nodes(items, told)
    reach = spread(items, told, Wording(phrases))
    return reach._replace(statements=[*statements, *phrases])


def spread(items: Sequence[Item], told: list[Item], wording: Wording) -> Reach:
    """From some items and some words to all that holds the words or was made from either."""
    touched = [item for item in items if wording.cut_from(item.text) != item.text]
    whole = [item for item in touched if _goes_whole(item, wording)]
    removed = _Relations(items).with_derived([*told, *whole])
    gone = set(removed)
    return Reach(removed, [item for item in touched if item not in gone], wording, [])


def _reach_of_query(items: Sequence[Item], related: "_Relations", query: Wording) -> Reach:
    """A long message keeps its other sentences, and so do the notes that were made from those."""
    asked = {item: found for item in items if (found := query.asked_for(item.text))}
    paraphrases = [
        note
        for message in asked
        if message.kind == "message"
        for note in related.citing(message)
        if any(map(query.matches_query, _sentences_behind(note, message)))
    ]
    statements = [split_speaker(text)[1] for found in asked.values() for text in found]
    return spread(items, paraphrases, query)._replace(statements=statements)


def _without_backed_nodes(items: Sequence[Item], place: list[Item]) -> list[Item]:
    """A node that also rests on what was said elsewhere outlives one of its sessions."""
    named = set(place)
    elsewhere = {item.id for item in items if item.kind == "message" and item not in named}
    return [
        item
        for item in items
        if item.kind != "node" or item in named or elsewhere.isdisjoint(item.sources)
    ]


def _named(items: Sequence[Item], request: Request) -> list[Item]:
    if unknown := set(request.ids) - {item.id for item in items}:
        raise BadUsage(
            f"nothing has the id {min(unknown)!r}; "
            "`recall` shows ids, and `forget --query` takes words"
        )
    return [
        item
        for item in items
        if item.id in request.ids
        or (request.session and item.session == request.session)
        or (request.project and item.project == request.project)
    ]


def _goes_whole(item: Item, wording: Wording) -> bool:
    rest = wording.cut_from(item.text)
    if item.kind == "node":  # its id and file name are made of its first words
        return FORGOTTEN in rest.partition("\n")[0]
    return item.kind not in ("message", "daily-note") or is_spent(rest)


def statement_of(item: Item) -> str:
    return split_speaker(item.text)[1] if item.kind in ("observation", "daily-note") else item.text


class _Relations:
    def __init__(self, items: Sequence[Item]) -> None:
        self._by_id = defaultdict(list)
        self._citing = defaultdict(list)
        self._merged_into = defaultdict(list)
        for item in items:
            self._by_id[item.id].append(item)
            if item.merged_into:
                self._merged_into[item.merged_into].append(item)
            for source in item.sources:
                self._citing[source].append(item)

    def citing(self, item: Item) -> list[Item]:
        return self._citing[item.id]

    def with_originals(self, named: list[Item]) -> list[Item]:
        """Add what the items only restate, or the words would still be there."""
        return _closure(named, self._originals)

    def with_derived(self, items: list[Item]) -> list[Item]:
        """Add whatever cites the items, and what they were merged into."""
        return _closure(
            items, lambda item: [*self._citing[item.id], *self._by_id[item.merged_into]]
        )

    def phrases_of(self, item: Item) -> list[str]:
        if item.kind == "message":
            return [item.text, *(statement_of(note) for note in self._citing[item.id])]
        behind = (
            text
            for source in self._sources(item, "message")
            for text in _sentences_behind(item, source)
        )
        return [statement_of(item), *sentences(statement_of(item)), *behind]

    def _originals(self, item: Item) -> Iterator[Item]:
        yield from self._merged_into[item.id]
        yield from self._sources(item, "event")
        if item.kind == "node":
            yield from self._sources(item, "observation")
        # Where no sentence of a message can be told to be the one, the whole message goes.
        yield from (
            each for each in self._sources(item, "message") if not _sentences_behind(item, each)
        )

    def _sources(self, item: Item, kind: str) -> list[Item]:
        return [source for id in item.sources for source in self._by_id[id] if source.kind == kind]


def _closure(start: list[Item], neighbours: Callable[[Item], Iterable[Item]]) -> list[Item]:
    found = dict.fromkeys(start)
    waiting = list(found)
    while waiting:
        for item in neighbours(waiting.pop()):
            if item not in found:
                found[item] = None
                waiting.append(item)
    return list(found)


def _sentences_behind(item: Item, message: Item) -> list[str]:
    said = content_words(item.text)
    pairs = ((sentence, content_words(sentence)) for sentence in sentences(message.text))
    return [
        sentence
        for sentence, words in pairs
        if len(words & said) >= max(2, _SHARED * min(len(words), len(said)))
    ]
