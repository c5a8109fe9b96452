"""The words under which a text is indexed and looked up. Hooks load this, so it imports little.

SQLite is the one stemmer for searching. Whoever must match as the index does asks it here.
"""

import re
import sqlite3
from _thread import allocate_lock
from collections.abc import Collection
from functools import cache

from total_recall.core.text.words import STOPWORDS, UNSPACED, is_plain_script, word_set, words

# Forms that no stemmer can join, each group led by its base form.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, choose chose chosen, come came, draw drew drawn, drive drove driven,
    eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown,
    forget forgot forgotten, get got gotten, give gave given, go went gone, grow grew grown,
    hear heard, hold held, keep kept, know knew known, lead led, lose lost, make made, meet met,
    pay paid, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,
    sing sang sung, sleep slept, speak spoke spoken, spend spent, swim swam, take took taken,
    teach taught, tell told, think thought, throw threw thrown, wear wore worn, win won,
    write wrote written, child children, person people, man men, woman women
"""
_BASE_FORMS = {
    form: group.split()[0] for group in _IRREGULAR.split(",") for form in group.split()[1:]
}
_SKIPPED = STOPWORDS | word_set("please")
TERMS_TOKENIZER = """tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'" """
_REMEMBERED_STEMS = 200_000
_stems: dict[str, str] = {}
_stemming = allocate_lock()


def index_terms(text: str) -> list[str]:
    found = words(_paired(text, with_last=True))
    return list(map(_BASE_FORMS.get, found, found))


def query_terms(text: str) -> list[str]:
    """In order. Without the words that carry no meaning, unless there are no others."""
    found = words(_paired(text, with_last=False))
    # "Ana's" is about Ana, and "l'école" about a school.
    kept = [max(word.split("'"), key=len) for word in found if word not in _SKIPPED]
    return [_BASE_FORMS.get(word, word) for word in kept or found]


def irregular_forms(stem: str) -> list[str]:
    """The words that are found under this stem, and need not begin like it."""
    stems = stems_of(_BASE_FORMS.values())
    return [form for form, its in zip(_BASE_FORMS, stems, strict=True) if its == stem]


def is_unspaced(term: str) -> bool:
    return not (term.isascii() or is_plain_script(term)) and bool(_unspaced_run().match(term))


def _paired(text: str, *, with_last: bool) -> str:
    """Split scripts that mark no word's end into overlapping pairs of characters.

    With the last character added, each character starts a term, so that a prefix finds any.
    """
    if text.isascii():
        return text
    import unicodedata

    def pairs(run: re.Match[str]) -> str:
        starts = range(len(run[0]) if with_last else max(len(run[0]) - 1, 1))
        return f" {' '.join(run[0][start : start + 2] for start in starts)} "

    text = unicodedata.normalize("NFKC", text)
    return text if is_plain_script(text) else _unspaced_run().sub(pairs, text)


@cache
def _unspaced_run() -> re.Pattern[str]:
    # Korean has spaces, but joins its particles to the word. The last range is Thai and Lao.
    return re.compile(f"[{UNSPACED}\uac00-\ud7af\u0e00-\u0eff]+")


def stems_in(text: str) -> set[str]:
    """All that a query's stems can find in a text.

    Ana is found in "Ana's", and one Chinese character in the pair that it begins.
    """
    terms = set(index_terms(text))
    stems = stems_of(terms)
    firsts = () if text.isascii() else (term[0] for term in terms if is_unspaced(term))
    return {*stems, *" ".join(stems).split(), *firsts}


@cache
def _tokenizer() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.executescript(f"""
        CREATE VIRTUAL TABLE texts USING fts5 (text, content='', {TERMS_TOKENIZER});
        CREATE VIRTUAL TABLE stems USING fts5vocab (texts, instance)
    """)
    return db


def stems_of(terms: Collection[str]) -> list[str]:
    """Many at once are much quicker than each by itself."""
    with _stemming:
        if len(_stems) > _REMEMBERED_STEMS:
            _stems.clear()
        if new := list(set(terms).difference(_stems)):
            db = _tokenizer()
            db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(new))
            _stems.update(dict.fromkeys(new, ""))
            for place, stem in db.execute("SELECT doc, term FROM stems ORDER BY doc, offset"):
                # An accent by itself has no stem.
                _stems[new[place]] = f"{_stems[new[place]]} {stem or ''}".strip()
            db.rollback()
        return list(map(_stems.__getitem__, terms))
