"""Where work stopped: the last session in some detail, and a line for each of a few before it."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime, tzinfo
from itertools import chain, islice

from total_recall.context.hooks.prepared import NOT_THE_USER
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.encoding import read_leniently
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.projects import GLOBAL
from total_recall.store.digests import Digest, Key, digest_of, latest_sessions
from total_recall.store.document import Document
from total_recall.store.search.conditions import Condition, sql_text
from total_recall.store.search.display import in_short, short_session

_EARLIER = 4
# A session that ended longer than this before the latest belongs to another stretch of work.
_STRETCH_SECONDS = 14 * 86_400
# So many are looked through for one on the same branch, or one that got an answer.
_LOOKED_AT = 20
# Work on these comes and goes between branches, so there the latest session matters most.
_TRUNKS = ("", "main", "master", "develop", "trunk")
_NAMED = 6


def recent_digests(
    db: sqlite3.Connection, project: str, branch: str, unread: Sequence[Document]
) -> list[Digest]:
    """The one to take up first, and then the newest first.

    A chat that belongs to no project is among them only until its notes are made.
    """
    here = Condition("project = ?", [sql_text(project)])
    times = dict(islice(latest_sessions(db, here), _LOOKED_AT))
    times |= {Key.of(one): one.time or 0 for one in unread if one.project in (GLOBAL, project)}
    digests = (digest_of(db, key, unread) for key in sorted(times, key=lambda key: -times[key]))
    found = (digest for digest in digests if digest and (digest.has_answer or digest.asked))
    latest = list(islice(found, 1 + _EARLIER))
    if branch not in _TRUNKS:
        same = next((one for one in chain(latest, found) if one.branch == branch), None)
        latest = list(dict.fromkeys(filter(None, [same, *latest])))
    first = next((one for one in latest if one.has_answer), None)
    since = max(times.values(), default=0) - _STRETCH_SECONDS
    fresh = (one for one in latest if times[one.key] >= since)
    return list(dict.fromkeys(filter(None, [first, *fresh])))[: 1 + _EARLIER]


def in_detail(digest: Digest, workspace: Workspace) -> list[str]:
    zone, worded = workspace.zone, one_line(read_leniently(digest.wording_file(workspace)))
    first, *last = [in_short(request, 200) for request in digest.asked] or [""]
    outcome = zip(digest.outcome, (700, 250), strict=False)
    facts = {
        "Ended": worded or " Then: ".join(in_short(reply, size) for reply, size in outcome),
        "Open": _listed(digest.open_items),
        "Last asked": "".join(last),
        "Commits": _listed(digest.commits[::-1][:3]),
        "Pull requests": _listed(digest.pull_requests[::-1][:2]),
        "Changed": _listed(digest.files),
    }
    by = (
        f" by {NOT_THE_USER}"
        if first and digest.asked[0].origin == "agent" and not digest.asked[0].act
        else ""
    )
    head = f"- {label(digest, zone)}. Asked{by}: {first}" if first else f"- {label(digest, zone)}"
    return [head, *(f"  {name}: {text}" for name, text in facts.items() if text)]


def in_brief(digest: Digest, workspace: Workspace) -> str:
    asked = shorten(one_line(digest.title), 80) or in_short(next(iter(digest.asked), None), 100)
    told = filter(None, [asked, ending_of(digest, workspace)])
    return f"- {label(digest, workspace.zone)}: {' → '.join(told)}"


def ending_of(digest: Digest, workspace: Workspace) -> str:
    worded = one_line(read_leniently(digest.wording_file(workspace)))
    return shorten(worded, 160) or in_short(next(iter(digest.outcome), None), 160)


def label(digest: Digest, zone: tzinfo) -> str:
    ended = datetime.fromtimestamp(digest.ended, zone)
    branch = digest.branch and f" on {digest.branch}"
    session = short_session(digest.key.session)
    return one_line(f"{ended:%Y-%m-%d %H:%M}, {digest.key.host}{branch} (session {session})")


def _listed(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _NAMED:,} more"] if items[_NAMED:] else []
    return "; ".join([*(shorten(one_line(item), 120) for item in items[:_NAMED]), *more])
