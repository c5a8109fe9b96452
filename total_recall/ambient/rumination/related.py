"""What the user's memory holds about the things that events speak of."""

import re
import sqlite3
from collections.abc import Iterable
from itertools import zip_longest

from total_recall.core.errors import Failure, explain
from total_recall.core.text.values import strings
from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Filters, Hit
from total_recall.store.events.bus import Event
from total_recall.store.search.finder import Finder

# Every agent sees what comes of this, so nodes that are kept for one of them stay out.
_MEMORIES = Filters(kinds=("message", "observation", "node", "daily-note"), audience=())
_MOST_QUERIES = 20
_PER_EVENT = 3
_MOST_PEOPLE = 3


def related_memories(workspace: Workspace, events: Iterable[Event]) -> list[Hit]:
    """The best for each event, then the second best, and so on."""
    queries = list(dict.fromkeys(map(_query, events)))[:_MOST_QUERIES]
    finder = Finder(workspace)
    try:
        found = [finder.search(query, _MEMORIES, _PER_EVENT * 3) for query in queries]
    except (Failure, OSError, sqlite3.Error) as error:
        workspace.warn(f"went on without related memories: {explain(error)}")
        return []
    ranks = zip_longest(
        *([hit for hit in hits if _is_worth_showing(hit)][:_PER_EVENT] for hits in found)
    )
    return list({hit.document.id: hit for rank in ranks for hit in rank if hit}.values())


def _query(event: Event) -> str:
    people = strings(event.payload.get("attendees") or event.payload.get("from"))[:_MOST_PEOPLE]
    names = (re.sub("<.*", "", person[:80]) for person in people)
    return " ".join([event.title, *names])


def _is_worth_showing(hit: Hit) -> bool:
    # What was learned from an insight would come back as evidence for that insight.
    is_echo = any(id.startswith("i-") for id in hit.document.sources)
    return bool(hit.highlights) and hit.document.status == "active" and not is_echo
