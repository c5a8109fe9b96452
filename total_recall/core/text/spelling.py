"""Names as people type them: in another case, with other separators, or misspelt."""

from collections.abc import Iterable


def normal_key(name: object) -> str:
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of an error message, or nothing if no known name is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""
