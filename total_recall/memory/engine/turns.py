"""Puts each message in its place: what was said before it, and what the agent did in between."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from total_recall.core.workspace.home import Workspace
from total_recall.store.actions import OUTCOME, has_failed
from total_recall.store.database import IS_TURN
from total_recall.store.digests import Key
from total_recall.store.lessons.failures import OF_THE_SURROUNDINGS
from total_recall.store.messages import Message
from total_recall.store.search import index
from total_recall.store.search.conditions import Condition, select, sql_text

# A paste stands between a reply and the turn before it.
_TURNS_BACK = 2


class Turn(NamedTuple):
    message: Message
    before: Message | None
    acts: list[Message]
    # Nothing more of the agent's follows it.
    is_last: bool

    @property
    def follows_failure(self) -> bool:
        return any(has_failed(act.text) for act in self.acts if act.type == "command")

    @property
    def follows_obstacle(self) -> bool:
        """Whether the failure was of the machine or a tool, and not of the code."""
        errors = (line for act in self.acts for line in act.text.split(OUTCOME)[1:])
        return any(re.search(OF_THE_SURROUNDINGS, line) for line in errors)


def read_turns(workspace: Workspace, batch: Sequence[Message]) -> list[Turn]:
    """A turn for each message, by session. Those that the index lacks know only each other."""
    sessions = defaultdict(list)
    for message in batch:
        key = Key(*map(sql_text, (message.host, message.session, message.project)))
        sessions[key].append(message)

    def read(db: sqlite3.Connection) -> list[Turn]:
        return [turn for key, own in sessions.items() for turn in _in_session(db, key, own)]

    # Unlike a reader, this waits for another writer. Whatever else is wrong, a reader gets round.
    with suppress(OSError, sqlite3.DatabaseError):
        index.refresh(workspace, "message")
    return index.read(workspace, read, quiet=True, kind="message")


def _in_session(db: sqlite3.Connection, key: Key, own: list[Message]) -> Iterator[Turn]:
    times = [int(message.timestamp.timestamp()) for message in own]
    where = key.condition()
    earlier = f"""SELECT time FROM documents INDEXED BY by_turn
        WHERE {IS_TURN} AND {where.sql} AND time < ? ORDER BY time DESC LIMIT {_TURNS_BACK}"""
    start = min([min(times), *(row[0] for row in db.execute(earlier, [*where.values, min(times)]))])
    where &= Condition(
        "kind = 'message' AND status = 'active' AND time BETWEEN ? AND ?", [start, max(times)]
    )
    given = {message.id: message for message in own}
    found = {one.id: given.get(one.id) or Message.of(one) for one in select(db, where).values()}
    turns: list[Turn] = []
    before, acts = None, []
    for message in (found | given).values():
        if not message.is_dialogue:
            acts.append(message)
            continue
        if turns and message.role == "assistant" and not message.type:
            turns[-1] = turns[-1]._replace(is_last=False)
        turns.append(Turn(message, before, acts, is_last=True))
        before, acts = before if message.is_pasted else message, []
    return (turn for turn in turns if turn.message.id in given)
