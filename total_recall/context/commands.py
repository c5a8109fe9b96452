"""How a project is built and checked: the commands that work there, session after session."""

import re
import sqlite3
from collections import Counter
from itertools import islice

from total_recall.store.actions import command_in, has_failed
from total_recall.store.digests import latest_sessions
from total_recall.store.lessons.signatures import only_looks, signature
from total_recall.store.search.conditions import Condition, sql_text

_SESSIONS, _COMMANDS_OF_EACH = 40, 150
_TOLD, _CHARACTERS = 8, 100
# What only trims the output.
_TRIMMING = re.compile(r" 2>(?:&1|/dev/null)| \| (?:head|tail|grep)\b[^|;&]*")
# These are the same in every project.
_COMMON = re.compile(r"(?:^| )(?:git|gh)(?: |$)")


def usual_commands(db: sqlite3.Connection, project: str) -> list[str]:
    """Each worked in several sessions, and on its latest run. The most used first."""
    used: Counter[str] = Counter()
    works: dict[str, bool] = {}
    here = Condition("project = ?", [sql_text(project)])
    for key, _ in islice(latest_sessions(db, here), _SESSIONS):
        own = key.condition()
        query = f"""SELECT (SELECT text FROM texts WHERE number = documents.number)
            FROM documents INDEXED BY by_session
            WHERE {own.sql} AND act = 'command' AND status = 'active'
            ORDER BY time DESC, line DESC LIMIT {_COMMANDS_OF_EACH}"""
        worked = []
        for (text,) in db.execute(query, own.values):
            command = _TRIMMING.sub("", command_in(text)).strip()
            if len(command) <= _CHARACTERS and not re.search("[\n`]", command):
                works.setdefault(command, not has_failed(text))
                worked += [command] * (not has_failed(text))
        used.update(dict.fromkeys(worked, 1))
    usual: dict[str, str] = {}
    for command, sessions in used.most_common():
        if sessions < 2 or len(usual) == _TOLD:
            break
        if works[command] and not only_looks(command) and not _COMMON.search(command):
            usual.setdefault(signature(command), command)
    return list(usual.values())
