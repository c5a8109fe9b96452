"""What memory already holds on the subjects of some texts."""

import sqlite3
from collections.abc import Sequence

from total_recall.core.workspace.home import Workspace
from total_recall.store.document import Document, Filters
from total_recall.store.search import index
from total_recall.store.search.database import Condition, allowed_by, among, select
from total_recall.store.search.matching import Matcher
from total_recall.store.search.question import Question
from total_recall.store.search.scores import best, summed
from total_recall.store.search.terms import query_terms

_FOR_EACH_TEXT = 20


def sharing_words(workspace: Workspace, texts: Sequence[str], filters: Filters) -> list[Document]:
    """The active documents that are most like any of the texts, by their words alone."""
    allowed = allowed_by(filters) & Condition("status = 'active'")

    def find(db: sqlite3.Connection) -> list[Document]:
        matcher, numbers = Matcher(db, allowed), set()
        for text in texts:
            matches = matcher.match(Question(text, query_terms(text)))
            numbers.update(best(summed(matches.by_term), _FOR_EACH_TEXT))
        return list(select(db, among("number", numbers)).values())

    return index.read(workspace, find)
