"""What a query asks for: its words, whom it names and which days it means."""

import json
import re
import sqlite3
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.clock import parse_time
from total_recall.core.errors import BadUsage
from total_recall.core.text.dates import find_periods
from total_recall.core.text.terms import index_terms, query_terms
from total_recall.core.text.words import STOPWORDS, content_words, words
from total_recall.core.workspace.home import Workspace
from total_recall.store.search.conditions import sql_text

_MOST_PERIODS = 4
_LONGEST_NAME = 3
_GOINGS_ON = "say said tell told talk discuss mention happen work decide"
# A name, a path or a quotation, whose words are best found side by side.
_IDENTIFIER = r"""\b[^\W_]++(?:(?:[_./-]|::)[^\W_]++)+|(?<=["`“])[^"`“”]{3,200}(?=["`”])"""
_ACTS = {
    "command": r"command|\b(?:ran|run)\b|\bhow (?:\w+ )?(?:do|did) (?:i|we|you)\b|コマンド|命令",
    "edit": r"\b(?:file|where)\b|ファイル|文件",
    "commit": r"\bcommit",
    "pull-request": r"\b(?:pull request|pr)\b",
}
_ROLES = {
    "assistant": r"(?i)\b(?:did|had|have) you\b"
    r"|\byou(?:'ve)? (?:\w+ed|said|told|gave|wrote|made)\b",
    "user": r"(?i)\b(?:I|me|my|mine|the user)\b",
}


class Period(NamedTuple):
    """In epoch seconds. The end is not included."""

    start: float
    end: float


class Question(NamedTuple):
    text: str
    terms: list[str]  # in order, without the speakers' names
    identifiers: Sequence[str] = ()  # such as "get user id" for get_user_id
    speakers: frozenset[str] = frozenset()
    periods: Sequence[Period] = ()
    # The words that name the periods.
    dates: Sequence[str] = ()
    # Whose words it asks for, if it says: "user" or "assistant".
    role: str = ""
    # The types of action that it asks for.
    acts: Sequence[str] = ()

    @property
    def is_lookup(self) -> bool:
        """A few bare words ask for the texts that hold them, and not for an answer."""
        found = self.text.lower().split()
        return (
            len(found) <= 3 and STOPWORDS.isdisjoint(found) and not self.text.endswith(("?", "？"))
        )

    def topic(self) -> str:
        """What to embed. Names would draw it towards greetings, and dates towards other dates.

        Empty if the question only asks what went on at some time.
        """
        text = self.text
        for phrase in self.dates:
            text = re.sub(f"(?i){re.escape(phrase)}", "", text)
        if self.dates and content_words(text) <= content_words(_GOINGS_ON):
            return ""
        for name in self.speakers:
            text = re.sub(rf"(?i)\b{re.escape(name)}\b(?:['’]s)? ?", "", text)
        return text if words(text) else self.text


def require_fitting(query: str) -> None:
    size = len(query.encode(errors="replace"))
    if size > limits.QUERY_BYTES:
        raise BadUsage(
            f"the query has {size:,} bytes, and the limit is {limits.QUERY_BYTES >> 10} KB; "
            "search for a part of it"
        )


def parse_question(db: sqlite3.Connection, workspace: Workspace, query: str) -> Question:
    query = sql_text(query)
    terms, speakers = query_terms(query), _named_speakers(db, query)
    names = {term for name in speakers for term in query_terms(name)}
    identifiers = re.findall(_IDENTIFIER, query)
    periods = [
        period
        for period in find_periods(query, workspace.today(), "past")[:_MOST_PERIODS]
        if 1900 <= period.first.year <= period.last.year <= 9000
    ]
    return Question(
        text=query,
        terms=[term for term in terms if term not in names] or terms,
        identifiers=[" ".join(index_terms(identifier)) for identifier in identifiers],
        speakers=speakers,
        periods=[
            Period(*(moment.timestamp() for moment in _days(first, last, workspace.zone)))
            for first, last, _ in periods
        ],
        dates=[period.phrase for period in periods],
        acts=[act for act, sign in _ACTS.items() if re.search(sign, query, re.IGNORECASE)],
        role=next((role for role, sign in _ROLES.items() if re.search(sign, query)), ""),
    )


def parse_bounds(workspace: Workspace, written: str) -> tuple[datetime, datetime]:
    """The start and the end of a time, a day or a period, as `--since` and `--until` take them."""
    written, zone = written.strip(), workspace.zone
    moment = parse_time(written, zone)
    if moment and (":" in written or (written.isdigit() and len(written) > 8)):
        return moment, moment + timedelta(seconds=1)
    if moment:
        day = moment.astimezone(zone).date()
        return _days(day, day, zone)
    for first, last, phrase in find_periods(f"in {written}", workspace.today(), "past"):
        if phrase.endswith(written) and 1900 <= first.year <= last.year <= 9000:
            return _days(first, last, zone)
    raise BadUsage(f'{written!r} is no time; write it like 2031-04-08, "March" or "3 days ago"')


def _days(first: date, last: date, zone: tzinfo) -> tuple[datetime, datetime]:
    """From the start of one local day to the end of another."""
    return datetime.combine(first, time(), zone), datetime.combine(
        last + timedelta(days=1), time(), zone
    )


def _named_speakers(db: sqlite3.Connection, query: str) -> frozenset[str]:
    found = [word.removesuffix("'s") for word in words(query)]
    # Somebody may be called Will, but "will" rarely means them.
    capitalised = {word.casefold() for word in re.findall(r"(?<=\s)[A-Z][a-z]+", query)}
    names = {
        " ".join(found[start : start + length])
        for start in range(len(found))
        for length in range(1, _LONGEST_NAME + 1)
    } - (STOPWORDS - capitalised)
    known = "EXISTS (SELECT 1 FROM documents WHERE voice = value AND speaker != '')"
    rows = db.execute(f"SELECT value FROM json_each(?) WHERE {known}", [json.dumps(list(names))])
    return frozenset(name for (name,) in rows)
