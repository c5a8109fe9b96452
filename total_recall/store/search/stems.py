"""A text's words exactly as the index holds them, for those who must match as `recall` does."""

import sqlite3
import threading
from functools import cache, lru_cache

from total_recall.store.search.database import TERMS_TOKENIZER
from total_recall.store.search.terms import index_terms, is_unspaced

_LOCK = threading.Lock()


def stems_in(text: str) -> set[str]:
    """All that a query's `stem_of` can find in a text."""
    return set().union(*map(_forms, set(index_terms(text))))


@lru_cache(maxsize=200_000)
def stem_of(term: str) -> str:
    """SQLite does the stemming, so it is asked."""
    with _LOCK:
        db = _tokenizer()
        db.execute("INSERT INTO texts VALUES (?)", [term])
        stems = [stem for (stem,) in db.execute("SELECT term FROM stems ORDER BY offset")]
        db.rollback()
    return " ".join(stems)


@lru_cache(maxsize=200_000)
def _forms(term: str) -> tuple[str, ...]:
    """Ana is found in "Ana's", and one Chinese character in the pair that it begins."""
    whole = stem_of(term)
    return whole, *whole.split(), *([term[0]] if is_unspaced(term) else ())


@cache
def _tokenizer() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.executescript(f"""
        CREATE VIRTUAL TABLE texts USING fts5 (text, content='', {TERMS_TOKENIZER});
        CREATE VIRTUAL TABLE stems USING fts5vocab (texts, instance)
    """)
    return db
