"""Works out all that must go with what the user named."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import NamedTuple

from total_recall.errors import BadUsage
from total_recall.forgetting.inventory import Inventory, Item, items_in
from total_recall.forgetting.wording import Wording, is_spent
from total_recall.observations.note import split_speaker
from total_recall.text.markers import FORGOTTEN
from total_recall.text.sentences import sentences
from total_recall.text.words import content_words
from total_recall.workspace.home import Workspace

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


def find_reach(workspace: Workspace, request: Request) -> Reach:
    items = Inventory(items_in(workspace))
    if request.query:
        return _reach_of_query(items, Wording(query=request.query))
    named = _named(items, request)
    # A session or a project is forgotten as a place: the same words said elsewhere stay.
    told = _with_originals(items, named) if request.ids else named
    phrases = [phrase for item in told if request.ids for phrase in _phrases_of(items, item)]
    statements = [
        text for item in told for text in (statement_of(item), *sentences(statement_of(item)))
    ]
    spared = set() if request.ids else _backed_nodes(items, set(told))
    reach = spread(items, told, Wording(phrases), spared)
    return reach._replace(statements=[*statements, *phrases])


def spread(
    items: Inventory, told: list[Item], wording: Wording, spared: Container[Item] = ()
) -> Reach:
    """From some items and some words to all that holds the words or was made from either."""

    def derived(item: Item) -> Iterator[Item]:
        made = (*items.citing(item), *items.named(item.merged_into))
        return (each for each in made if each not in spared)

    touched = [item for item in items if wording.cut_from(item.text) != item.text]
    whole = [item for item in touched if _goes_whole(item, wording)]
    removed = _closure([*told, *whole], derived)
    gone = set(removed)
    return Reach(removed, [item for item in touched if item not in gone], wording, [])


def _reach_of_query(items: Inventory, query: Wording) -> Reach:
    """A long message keeps its other sentences, and so do the notes that were made from those."""
    asked = {item: found for item in items if (found := query.asked_for(item.text))}
    paraphrases = [
        note
        for message in asked
        if message.kind == "message"
        for note in items.citing(message)
        if any(map(query.matches_query, _sentences_behind(note, message)))
    ]
    statements = [split_speaker(text)[1] for found in asked.values() for text in found]
    return spread(items, paraphrases, query)._replace(statements=statements)


def _backed_nodes(items: Inventory, place: set[Item]) -> set[Item]:
    """A node that also rests on what was said elsewhere outlives one of its sessions."""
    nodes = (item for item in items if item.kind == "node" and item not in place)
    return {node for node in nodes if not place.issuperset(_sources(items, node, "message"))}


def _named(items: Inventory, request: Request) -> list[Item]:
    if unknown := [id for id in request.ids if not items.named(id)]:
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


def _with_originals(items: Inventory, named: list[Item]) -> list[Item]:
    """Add what the items only restate, or the words would still be there."""

    def originals(item: Item) -> Iterator[Item]:
        yield from items.merged_into(item)
        yield from _sources(items, item, "event")
        if item.kind == "node":
            yield from _sources(items, item, "observation")
        # Where no sentence of a message can be told to be the one, the whole message goes.
        messages = _sources(items, item, "message")
        yield from (message for message in messages if not _sentences_behind(item, message))

    return _closure(named, originals)


def _phrases_of(items: Inventory, item: Item) -> list[str]:
    if item.kind == "message":
        return [item.text, *map(statement_of, items.citing(item))]
    messages = _sources(items, item, "message")
    behind = (text for message in messages for text in _sentences_behind(item, message))
    return [statement_of(item), *sentences(statement_of(item)), *behind]


def _sources(items: Inventory, item: Item, kind: str) -> list[Item]:
    return [source for id in item.sources for source in items.named(id) if source.kind == kind]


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
