"""Keeps a session's private spans out of the archive, and the words by which it repeats them."""

from total_recall.core.text.digest import digest
from total_recall.core.text.markers import without_context
from total_recall.core.text.private import without_private
from total_recall.core.workspace.records import Record

HIDDEN = "[private]"
# In a span this short, each word is the value.
_FEW_WORDS = 2
# What a session's state holds: the number of open spans, and hashes of the words that it hides.
STATE_KEYS = ("private", "hidden", "hidden_values")


def public_text(text: str, session: Record, *, by_user: bool, in_one_piece: bool = False) -> str:
    """A turn as it may be stored. `session` carries what the next turn needs to know.

    Only the user's own span outlasts its message: nobody else can switch memory off or on.
    A conversation that is handed over `in_one_piece` has nothing later to lose, so there all do.
    """
    depth = session.get("private", 0)
    if depth and not (by_user or in_one_piece):
        return ""
    screened = without_private(without_context(text), depth)
    if by_user:
        session.pop("hidden", None)  # the reply is over
    if in_one_piece or (by_user and (depth or screened.opens_a_line)):
        session["private"] = screened.depth
    if by_user and session.get("hidden_values"):
        _reveal(screened.public, session)
    public = _without_echoes(screened.public, session)
    if by_user and screened.hidden.strip():
        hide_words(screened.hidden, public, session)
    return public.strip()


def hide_words(hidden: str, public: str, session: Record) -> None:
    """Values stay hidden for the session. Other words are too common, after the reply."""
    from total_recall.store.notes.echoes import keys_in, keywords_in  # few sessions need it

    shown = keys_in(public)
    found = [word for word in keywords_in(hidden) if word.key not in shown]
    values = {
        word.key for word in found if word.is_code or word.is_name or len(found) <= _FEW_WORDS
    }
    session["hidden"] = sorted({_mark(word.key) for word in found})
    session["hidden_values"] = sorted({*session.get("hidden_values", ()), *map(_mark, values)})


def _reveal(public: str, session: Record) -> None:
    """A word that the user has since said openly is no longer hidden. A code still is."""
    from total_recall.store.notes.echoes import keywords_in

    said = {_mark(word.key) for word in keywords_in(public) if not word.is_code}
    session["hidden_values"] = [mark for mark in session["hidden_values"] if mark not in said]


def _without_echoes(text: str, session: Record) -> str:
    marks = {*session.get("hidden", ()), *session.get("hidden_values", ())}
    if not marks:
        return text
    from total_recall.store.notes.echoes import keywords_in

    kept: list[str] = []
    position = 0
    for word in keywords_in(text):
        if _mark(word.key) in marks:
            if not kept or text[position : word.start].strip():  # one mark for a run of words
                kept += [text[position : word.start], HIDDEN]
            position = max(position, word.end)
    return "".join(kept) + text[position:]


def _mark(key: str) -> str:
    return digest("private", key, length=6)
