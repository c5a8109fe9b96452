"""What a session was about and how it ended, worked out from the index whenever it is wanted.

So a digest is as current as the archive. Only a model's wording of its end is stored.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from total_recall.core.origin import PASTE_NAME
from total_recall.core.text.display import digest
from total_recall.core.text.sentences import sentences
from total_recall.core.text.words import content_words
from total_recall.core.workspace.home import Workspace
from total_recall.store.database import IS_TURN
from total_recall.store.document import Document
from total_recall.store.search.conditions import Condition, among, select

# A shorter reply is mostly "Committed." or "Done.", and the one before it says what was.
_LONG_REPLY = 250
_REPLIES_BACK = 4
_ASKED_CHARACTERS, _ANSWER_CHARACTERS = 600, 5000
_FIRST_RECORDS, _LAST_RECORDS = 20, 400
# A task that was left open so many requests ago has been given up.
_TASKS_LAST = 5

# As for the prompt hook, a message is not told once its note is dropped or replaced.
_MAY_BE_TOLD = Condition("""kind = 'message' AND act != 'command' AND status = 'active'
AND NOT EXISTS (
    SELECT 1 FROM links CROSS JOIN documents AS note USING (number)
    WHERE relation = 'cites' AND target = +documents.id AND documents.type = 'user'
        AND note.status IN ('superseded', 'deprecated')
)""")


class Key(NamedTuple):
    host: str
    session: str
    project: str

    @classmethod
    def of(cls, message: Document) -> "Key":
        return cls(message.host, message.session, message.project)

    def condition(self) -> Condition:
        return Condition(
            "session = ? AND host = ? AND project = ?", [self.session, self.host, self.project]
        )


class Digest:
    def __init__(self, key: Key, messages: Sequence[Document]) -> None:
        """`messages` are from old to new, and at least one."""
        self.key, self._messages = key, messages
        self.first_id = messages[0].id
        self.started, self.ended = (messages[at].time or 0 for at in (0, -1))
        self.branch = next((one.branch for one in reversed(messages) if one.branch), "")
        self.title = "".join(self._texts("title")[-1:])
        self.commits, self.pull_requests = self._texts("commit"), self._texts("pull-request")
        # The latest first.
        self.files = list(dict.fromkeys(reversed(self._texts("edit"))))
        self._requests = list(filter(_is_request, messages))
        turns = [one for one in messages if not one.act or _is_request(one)]
        # What the agent said last to each request.
        self._answers = [
            turn
            for turn, following in pairwise([*turns, None])
            if turn and _is_reply(turn) and not (following and _is_reply(following))
        ]

    @property
    def has_answer(self) -> bool:
        return bool(self._answers)

    @property
    def asked(self) -> list[Document]:
        """The first request that says something, and the last one if that is another."""
        telling = [one for one in self._requests if len(content_words(one.text[:300])) > 1]
        return list(dict.fromkeys([*(telling or self._requests)[:1], *self._requests[-1:]]))

    @property
    def outcome(self) -> list[Document]:
        """The last answer, after the last long one if it is short."""
        recent = self._answers[-_REPLIES_BACK:]
        long = [one for one in recent if len(one.text.encode()) >= _LONG_REPLY]
        return list(dict.fromkeys([*long[-1:], *recent[-1:]]))

    @property
    def open_items(self) -> list[str]:
        since = self._requests[-_TASKS_LAST:][0].time if self._requests[_TASKS_LAST:] else 0
        done = {text[4:] for text in self._texts("task") if text.startswith("[x] ")}
        tasks = (
            one for one in self._messages if one.act == "task" and (one.time or 0) >= (since or 0)
        )
        items = [one.text[4:] for one in tasks if one.text[4:] not in done]
        last = next((one for one in reversed(self._messages) if not one.act), None)
        if last and last.type == "user":
            items.append("The last request got no answer.")
        elif last and last.text.rstrip("*_ \n").endswith(("?", "？")):
            items += sentences(last.text[-400:])[-1:]
        return items

    def ending(self) -> str:
        """What a model is given to word."""
        asked = (f"Asked: {one.text[:_ASKED_CHARACTERS]}" for one in self.asked)
        said = (f"Answer: {one.text[:_ANSWER_CHARACTERS]}" for one in self.outcome)
        return "\n\n".join([*asked, *said, *(f"Open: {item}" for item in self.open_items)])

    def wording_file(self, workspace: Workspace) -> Path:
        """Named after what was worded, so that it never stands for anything else."""
        return workspace.paths.digests / f"{digest(self.ending(), length=24)}.txt"

    def _texts(self, act: str) -> list[str]:
        return list(dict.fromkeys(one.text for one in self._messages if one.act == act))


def _is_request(message: Document) -> bool:
    return message.act == "plan" or (message.type == "user" and message.speaker != PASTE_NAME)


def _is_reply(message: Document) -> bool:
    return message.type == "assistant" and not message.act


def latest_sessions(db: sqlite3.Connection, wanted: Condition) -> Iterator[tuple[Key, int]]:
    """Those with such a turn, and the time of the last one. The newest first, and lazily."""
    query = f"""SELECT host, session, project, time FROM documents
        WHERE {IS_TURN} AND {wanted.sql} ORDER BY time DESC"""
    seen = set()
    for host, session, project, time in db.execute(query, wanted.values):
        if (key := Key(host, session, project)) not in seen:
            seen.add(key)
            yield key, time


def digest_of(db: sqlite3.Connection, key: Key, unread: Iterable[Document] = ()) -> Digest | None:
    """From its start and its end. `unread` are messages that the index may not have yet."""
    chosen, numbers = key.condition() & _MAY_BE_TOLD, []
    for order, count in (("ASC", _FIRST_RECORDS), ("DESC", _LAST_RECORDS)):
        query = f"""SELECT number FROM documents INDEXED BY by_session WHERE {chosen.sql}
            ORDER BY time {order}, line {order} LIMIT {count}"""
        numbers += [number for (number,) in db.execute(query, chosen.values)]
    messages = list(select(db, among("number", numbers)).values())
    own = {one.id: one for one in unread if Key.of(one) == key and one.status == "active"}
    known = {one.id for one in select(db, among("id", own)).values()} if own else ()
    messages += (one for id, one in own.items() if id not in known)
    return Digest(key, messages) if messages else None
