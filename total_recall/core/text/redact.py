"""Takes credentials out of text before it is stored, logged or sent.

A secret is known by its own format, by its place in an address or a command, or by a name near
it. The last is the job of `named_secrets`, which loads only for a text that needs it.
"""

import re
from functools import cache, lru_cache, partial
from typing import Any

from total_recall.core import limits
from total_recall.core.text import secret_patterns as patterns
from total_recall.core.text.digest import digest
from total_recall.core.text.display import without_invisible

REDACTED = patterns.REDACTED

_LONG_WORD = r"(?<!\S)\S{16,}"
_HINTS = patterns.CARD_HINTS.union(*(hints for hints, _ in patterns.LABELLED + patterns.ARGUMENTS))
_ASCII_HINTS = tuple(filter(str.isascii, _HINTS))

# Splitting a text, or putting it into small type, can take twelve bytes a character.
_PIECE = 2**20
_MAX_PASSES = 20

_revealed: set[str] = set()


def hide_everywhere(secret: str) -> None:
    """Redact one of our own settings from now on, whatever its shape."""
    if len(secret) >= 8:
        _revealed.add(secret)


def redact(text: str, *, keep_lines: bool = False) -> str:
    """With `keep_lines`, a secret of several lines leaves as many, so that lines keep numbers."""
    # Hiding one secret can bring another near a name. Redacted text must not change again.
    for _ in range(_MAX_PASSES):
        hidden = _redact_once(text, keep_lines)
        if hidden == text:
            return text
        text = hidden
    return _in_place_of(text, keep_lines)


def _redact_once(text: str, keep_lines: bool) -> str:
    if text.isascii() and "\x1b" not in text and "\0" not in text:
        return _redacted(text, keep_lines)
    # JSON can hold half a character; files cannot.
    text = text.encode(errors="replace").decode()
    hidden, plain = _redacted(text, keep_lines), without_invisible(text)
    if plain == text:
        return hidden
    # A colour or an invisible sign can split a secret, and whoever drops them joins it again.
    joined = _redacted(plain, keep_lines)
    return joined if len(joined) < len(without_invisible(hidden)) else hidden


def has_private_key(text: str) -> bool:
    return "PRIVATE KEY" in text or "Private-Lines" in text


def redact_id(id: str) -> str:
    """Ids that held different secrets stay different."""
    return id if redact(id) == id else f"redacted-{digest(id)}"


def redact_json(value: Any, depth: int = limits.JSON_DEPTH) -> Any:
    """Redact every string and key in parsed JSON, and whatever stands under a secret's name."""
    if isinstance(value, str):
        return redact(value)
    if not depth and isinstance(value, list | dict):
        return "[nested too deeply]"
    if isinstance(value, list):
        return [redact_json(item, depth - 1) for item in value]
    if isinstance(value, dict):
        return dict(_redacted_field(key, item, depth - 1) for key, item in value.items())
    return value


def _redacted_field(key: Any, value: Any, depth: int) -> tuple[Any, Any]:
    shown, names_secret = _judged_key(key, len(_revealed)) if isinstance(key, str) else (key, False)
    is_secret = names_secret and value and isinstance(value, str)
    return shown, REDACTED if is_secret else redact_json(value, depth)


@lru_cache(maxsize=1024)
def _judged_key(key: str, revealed: int) -> tuple[str, bool]:
    """The same few keys come again and again. `revealed` outdates the answers."""
    if any(patterns.search_names(key)):
        from total_recall.core.text.named_secrets import ends_in_name

        if ends_in_name(key):
            return redact_id(key), True
    is_login = re.search("(?i)(?:credentials?|_auth|^authorization|^(?:set-)?cookie)$", key)
    return redact_id(key), bool(is_login)


def _redacted(text: str, keep_lines: bool) -> str:
    for secret in sorted(_revealed, key=len, reverse=True):
        text = text.replace(secret, _in_place_of(secret, keep_lines))
    present = _hints_in(text)
    for hints, pattern in patterns.LABELLED if present else ():
        if not present.isdisjoint(hints):
            text = re.sub(pattern, partial(_hide_last_group, keep_lines), text)
    if len(text) > _PIECE or (len(text) >= 16 and max(map(len, text.split()), default=0) >= 16):
        text = _hide_tokens(text)
    if not present.isdisjoint(patterns.CARD_HINTS):
        text = re.sub(patterns.CARD_NUMBER, _hide_card_number, text)
    commands = [pattern for hints, pattern in patterns.ARGUMENTS if not present.isdisjoint(hints)]
    if not commands and not any(patterns.search_names(text)):
        return text
    from total_recall.core.text.named_secrets import find_arguments, find_named_values

    spans = list(find_named_values(text))
    for command in commands:
        spans += find_arguments(command, text)
    return _hide_spans(text, spans)


def _hints_in(text: str) -> set[str]:
    hints = _ASCII_HINTS if text.isascii() else _HINTS
    if len(text) <= _PIECE:
        return set(filter(text.lower().__contains__, hints))
    step = _PIECE - max(map(len, hints))  # the pieces overlap, so that no hint is cut in two
    return set().union(*(_hints_in(text[at : at + _PIECE]) for at in range(0, len(text), step)))


def _in_place_of(secret: str, keep_lines: bool) -> str:
    return REDACTED + "\n" * (keep_lines and secret.count("\n"))


@cache
def _token_pattern() -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(patterns.TOKEN_SHAPES)})", re.ASCII)


def _hide_tokens(text: str) -> str:
    for mark, shape in patterns.MARKED_SHAPES.items():
        if mark in text:
            text = re.sub(shape, REDACTED, text)
    return re.sub(_LONG_WORD, _hide_tokens_in, text)


def _hide_tokens_in(match: re.Match[str]) -> str:
    word = _token_pattern().sub(REDACTED, match[0])
    if "\\" in word or "%" in word or "[" in word:
        pieces = re.split(patterns.ESCAPE, word)
        return "".join(_token_pattern().sub(REDACTED, piece) for piece in pieces)
    return word


def _hide_last_group(keep_lines: bool, match: re.Match[str]) -> str:
    text, (start, end) = match.string, match.span(match.lastindex or 0)
    if end - start < 60 and patterns.compiled(patterns.PLACEHOLDER).fullmatch(text, start, end):
        return match[0]
    hidden = _in_place_of(text[start:end], keep_lines)
    return text[match.start() : start] + hidden + text[end : match.end()]


def _hide_card_number(match: re.Match[str]) -> str:
    """Only if its check digit is right."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else REDACTED


def _hide_spans(text: str, spans: list[tuple[int, int]]) -> str:
    done, parts = 0, []
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(parts) + text[done:]
