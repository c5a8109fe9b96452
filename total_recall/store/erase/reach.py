"""Works out all that must go with what the user named. Nothing else is erased.

The items are read from the files themselves, since an index may be behind.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import FORGOTTEN
from total_recall.core.text.sentences import without_sentences, written_sentences
from total_recall.core.text.words import content_words, overlap, overlaps
from total_recall.store.erase.inventory import Inventory
from total_recall.store.erase.matching import (
    Copies,
    Query,
    Statement,
    as_run,
    find_echoes,
    says_nothing,
)
from total_recall.store.kinds.kind import TRACE, Item
from total_recall.store.notes.note import HOOK, note_id
from total_recall.store.vault.node import as_slug

FOLDER = "indexed folder"


# A sentence is behind a note if it has this share of the note's words, or the note of its words.
_SHARED = 0.6
# These are one thing each, and mean nothing without one of their sentences.
_INDIVISIBLE = ("event", "insight", "topic", "proposal", "draft", "shared node")
# These rest on single sentences of their sources. Any other kind rests on all of each.
_SAID = ("observation", "node", "proposal")
_FEW_SENTENCES = 3
_SUMMARIES = ("chunk", HOOK)


class Request(NamedTuple):
    ids: Collection[str] = ()
    query: str = ""
    session: str = ""
    projects: Collection[str] = ()


class Reach:
    """What goes whole, and what loses some of its sentences."""

    def __init__(
        self, items: Inventory, is_later: Callable[[Item], bool] = lambda _: False
    ) -> None:
        """What `is_later` than the `forget` goes only if it was made from something that goes."""
        self.items = items
        self._is_later = is_later
        self._whole: dict[Item, None] = {}
        self.named: set[str] = set()  # the ids of those that go whatever they say
        self._lost: dict[Item, set[str]] = defaultdict(set)
        self._unfollowed: list[Item] = []
        self._rest: dict[tuple[str, str], str | None] = {}
        self._citing_traces: set[tuple[tuple[str, str], tuple[str, ...]]] = set()
        self._copies = Copies(())
        self.query = Query("")
        self.removed: list[Item] = []
        self.cut: list[Item] = []
        self.spared: list[Item] = []
        # The sentences that were asked for, by which they could come again.
        self.statements: list[str] = []

    @property
    def copied(self) -> list[str]:
        """The statements that go wherever they stand."""
        return self._copies.sentences

    def ids(self, *kinds: str) -> set[str]:
        return {item.id for item in self.removed if item.kind in kinds and not item.is_copy}

    def lost(self, item: Item) -> list[str]:
        """The sentences that an item loses."""
        found = written_sentences(item.text)
        return found if item in self._whole else [one for one in found if one in self._lost[item]]

    def rest_of(self, item: Item) -> str | None:
        """An item's text afterwards, or None if it goes."""
        if item.kind == TRACE and (item.key, item.sources) in self._citing_traces:
            return None
        return self._rest.get(item.key, item.text)

    def renamed(self) -> set[str]:
        """The nodes that stay, but whose ids were made of words that go."""
        found = set()
        for node in (item for item in self.cut if item.kind == "node" and not item.is_copy):
            lost = content_words(node.text) - content_words(self.rest_of(node) or "")
            telling = content_words(node.id) & lost
            is_ours = f"{as_slug(node.text)}-".startswith(node.id.rstrip("-0123456789"))
            # In a name that the user gave it, one plain word is only its subject.
            if len(telling) > (0 if is_ours or not "".join(telling).isalpha() else 1):
                found.add(node.id)
        return found

    def mentions(self, text: str) -> bool:
        """For a view, which is made again if it holds anything that goes."""
        is_quoted = self._copies.is_quoted_in(text) or bool(self.query.sentences_in(text))
        return is_quoted or any(id in text for id in self.ids("node"))

    def remove(self, items: Iterable[Item]) -> None:
        for item in items:
            if not item.is_copy:
                self.named.add(item.id)
            self._take_whole(item)

    def erase(self, item: Item, sentences: Iterable[str]) -> None:
        if item in self._whole or not (new := set(sentences) - self._lost.get(item, set())):
            return
        self._lost[item] |= new
        is_one_thing = item.kind in _INDIVISIBLE or item.type in _SUMMARIES
        if is_one_thing or says_nothing(without_sentences(item.text, self._lost[item])):
            self._take_whole(item)
        else:
            self._unfollowed.append(item)

    def spread(self, said: dict[Item, list[str]], asked: str = "") -> "Reach":
        """From these sentences to their echoes and copies, and to all that was made from any."""
        for item, sentences in said.items():
            self.erase(item, sentences)
        spoken = {item: found for item, found in said.items() if item.kind != TRACE}
        self.statements = list(dict.fromkeys(one for found in spoken.values() for one in found))
        self._erase_echoes(spoken, asked)
        self._follow()
        self._copies = Copies(self.statements)
        self._erase_copies()
        self._follow()
        return self._settled()

    def spare(self, is_kept: Callable[[Item], bool]) -> "Reach":
        """Leave these as they are. All else still goes, also if it was reached through them."""
        self.spared = [
            one for one in (*self.removed, *self.cut) if one.kind != TRACE and is_kept(one)
        ]
        for item in self.spared:
            self._whole.pop(item, None)
            self._lost.pop(item, None)
            self.named.discard(item.id)
        return self._settled()

    def _take_whole(self, item: Item) -> None:
        if item not in self._whole:
            self._whole[item] = None
            self._unfollowed.append(item)

    def _erase_echoes(self, said: dict[Item, list[str]], asked: str) -> None:
        for session in {item.session for item in said if item.session and not item.is_copy}:
            messages = [one for one in self.items.session(session) if not self._is_later(one)]
            for message, sentence in find_echoes(messages, said, asked):
                self.erase(message, [sentence])

    def _erase_copies(self) -> None:
        """A trace only quotes, so there it is enough that it holds the words."""
        copies, traces, spared = self._copies, [], set()
        for item in self.items.holding(list(copies.sought())) if copies.sentences else ():
            if not copies.may_be_in(item.text):
                continue
            if item.kind == TRACE:
                traces.append(item)
                continue
            sentences = written_sentences(item.text)
            if not self._is_later(item):
                self.erase(item, filter(copies.is_copy, sentences))
            kept = (one for one in sentences if not self._has_lost(item, one))
            spared |= set(map(as_run, filter(copies.is_quoted_in, kept)))
        for trace in traces:
            quoting = (
                s
                for s in written_sentences(trace.text)
                if copies.is_quoted_in(s) or copies.is_copy(s)
            )
            self.erase(trace, [s for s in quoting if not any(map(as_run(s).__contains__, spared))])

    def _follow(self) -> None:
        while self._unfollowed:
            item = self._unfollowed.pop()
            if item.is_copy or item.kind == TRACE:
                continue
            if item in self._whole:
                for version in self.items.named(item.id):
                    if version.is_copy:
                        self._take_whole(version)
            for result in self.items.sources_of(item, "node") if item.kind == "topic" else ():
                self._take_whole(result)
            for made in self.items.citing(item):
                if made not in self._whole:
                    self._erase_made_from(item, made)

    def _erase_made_from(self, source: Item, made: Item) -> None:
        messages = self.items.sources_of(made, "message")
        if made.kind not in _SAID or made.type in _SUMMARIES or not messages:
            if source in self._whole or self._may_quote(made, source):
                self._take_whole(made)
        elif all(message.id in self.named for message in messages):
            self._take_whole(made)
        else:
            behind = sentences_behind(self.items, made)
            for sentence, (is_verbatim, places) in behind.items():
                lost = [self._has_lost(*place) for place in places]
                if places and (all(lost) if is_verbatim else any(lost)):
                    self.erase(made, [sentence])
            is_traced = any(places for _, places in behind.values())
            if (
                not is_traced
                and _is_as_made(self.items, made)
                and self._whole.keys() >= set(messages)
            ):
                self._take_whole(made)

    def _may_quote(self, made: Item, source: Item) -> bool:
        """Whether it holds some of what its source has lost. A quotation may be cut short."""
        if made.kind in ("node", "persona line"):  # `_erase_copies` finds their sentences
            return False
        own, lost = content_words(made.text), map(content_words, self.lost(source))
        return made.kind != TRACE or any(not one or overlap(one, own) >= 0.5 for one in lost)

    def _has_lost(self, item: Item, sentence: str) -> bool:
        return item in self._whole or sentence in self._lost.get(item, ())

    def _settled(self) -> "Reach":
        self.removed = list(self._whole)
        self.cut = [item for item, lost in self._lost.items() if lost and item not in self._whole]
        self._rest = {item.key: without_sentences(item.text, self._lost[item]) for item in self.cut}
        # Equal lines of a log may cite different things.
        self._citing_traces = {(one.key, one.sources) for one in self.removed if one.kind == TRACE}
        self._rest |= {
            item.key: None for item in self.removed if not (item.kind == TRACE and item.sources)
        }
        return self


def find_reach(items: Inventory, request: Request) -> Reach:
    reach = Reach(items)
    if request.query:
        reach.query = query = Query(request.query)
        likely = items.holding([query.sought()] if query.stems else [])
        said = {item: found for item in likely if (found := _asked_for(items, query, item))}
        return reach.spread(said, request.query)
    if not request.ids:  # forgotten as a place: the same words said elsewhere stay
        if request.session:
            there = items.session(request.session)
        else:
            there = [item for item in items if item.project in request.projects]
        reach.remove(there)
        reach.spread({}).statements = [
            one for item in there for one in written_sentences(item.text)
        ]
        return reach
    named, said = _named(items, request.ids), defaultdict(list)
    reach.remove(named)
    for item in named:
        for holder, sentence in _statements_of(items, item):
            said[holder].append(sentence)
    reach.spread(said)
    messages = (item.text for item in named if item.kind == "message")
    reach.statements += [one for text in messages for one in (text, *written_sentences(text))]
    return reach


def sentences_behind(
    items: Inventory, made: Item
) -> dict[str, tuple[bool, list[tuple[Item, str]]]]:
    """For each sentence: whether a source has it word for word, and the sentences it rests on."""
    sources = items.sources_of(made, "message", "observation")
    places = [(source, one) for source in sources for one in written_sentences(source.text)]
    behind = {}
    for sentence in written_sentences(made.text):
        run = as_run(sentence)
        verbatim = [place for place in places if _run(place[1]) == run] or [
            place for place in places if run in _run(place[1])
        ]
        behind[sentence] = bool(verbatim), verbatim or _reworded_from(sentence, places)
    return behind


_run = lru_cache(maxsize=10_000)(as_run)


def _reworded_from(sentence: str, places: list[tuple[Item, str]]) -> list[tuple[Item, str]]:
    """The closest sentence of each source, and others as far as they explain more of it."""
    said, found = content_words(sentence), []
    explained: dict[Item, set[str]] = defaultdict(set)
    for source, other in sorted(places, key=lambda place: -len(said & content_words(place[1]))):
        own = content_words(other)
        is_close = len(own & said) >= 2 and overlaps(own, said)[0] >= _SHARED
        if (is_close or Statement.of(other).codes & said) and (own & said) - explained[source]:
            found.append((source, other))
            explained[source] |= own & said
    return found


def _asked_for(items: Inventory, query: Query, item: Item) -> list[str]:
    found = query.sentences_in(item.text)
    if found or item.kind != "observation" or not item.speaker:
        return found
    # In a model's note, what stands before a colon is its subject.
    first = written_sentences(item.text)[:1]
    if query.matches(" ".join([item.speaker, *first])):
        speakers = {message.speaker for message in items.sources_of(item, "message")}
        return first if speakers and item.speaker not in speakers else []
    return []


def _named(items: Inventory, ids: Collection[str]) -> list[Item]:
    """With what they only restate, or the words would still be there."""
    if unknown := [id for id in ids if not items.named(id)]:
        raise BadUsage(
            f"nothing has the id {min(unknown)!r}; "
            "`recall` shows ids, and `forget --query` takes words"
        )
    found = dict.fromkeys(item for id in ids for item in items.named(id))
    waiting = list(found)
    while waiting:
        item = waiting.pop()
        originals = [*items.merged_into(item), *items.sources_of(item, "event")]
        waiting += [original for original in originals if original not in found]
        found |= dict.fromkeys(originals)
    return list(found)


def _statements_of(items: Inventory, item: Item) -> Iterator[tuple[Item, str]]:
    """What is meant by naming an item: sentences, each with an item that holds it."""
    own = written_sentences(item.text)
    if item.type in _SUMMARIES or item.is_copy:
        return
    if item.kind == "message":  # of a long one, only what was worth a note can come again
        notes = (note for note in items.citing(item) if note.kind == "observation")
        places = (place for note in notes for place in _places_behind(items, note))
        noted = [sentence for source, sentence in places if source == item]
        yield from ((item, one) for one in (own if len(own) <= _FEW_SENTENCES else noted))
        return
    yield from ((item, sentence) for sentence in own)
    if item.kind in _SAID and _is_as_made(items, item):
        yield from _places_behind(items, item)


def _places_behind(items: Inventory, item: Item) -> Iterator[tuple[Item, str]]:
    found = [place for _, places in sentences_behind(items, item).values() for place in places]
    if found:
        yield from found
        return
    for message in items.sources_of(item, "message"):  # put in other words altogether
        said, sentences = content_words(item.text), written_sentences(message.text)
        closest = max(sentences, key=lambda one: len(said & content_words(one)), default="")
        if len(sentences) == 1 or said & content_words(closest):
            yield message, closest


def _is_as_made(items: Inventory, item: Item) -> bool:
    """False for a note that somebody has edited. Its id is a hash of its first words."""
    if item.kind != "observation" or items.merged_into(item):
        return True
    text = f"{item.speaker}: {item.text}" if item.speaker else item.text
    ids = (note_id(text, item.sources, by_engine=by_engine) for by_engine in (True, False))
    return FORGOTTEN in text or item.id in ids
