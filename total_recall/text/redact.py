"""Takes credentials out of text before it is stored, logged or sent."""

import re
from functools import cache, lru_cache, partial
from typing import Any

from total_recall.text import secret_patterns as patterns
from total_recall.text.digest import digest
from total_recall.text.display import without_invisible

REDACTED = "[redacted]"
MAX_DEPTH = 30

_LONG_WORD = r"(?<!\S)\S{16,}"
_HINTS = patterns.NAME_HINTS.union(patterns.CARD_HINTS, *(hints for hints, _ in patterns.LABELLED))
_ASCII_HINTS = tuple(filter(str.isascii, _HINTS))

# Splitting a text, or putting it into small type, can take twelve bytes a character.
_PIECE = 2**20

_revealed: set[str] = set()


def hide_everywhere(secret: str) -> None:
    """Redact one of our own settings from now on, whatever its shape."""
    if len(secret) >= 8:
        _revealed.add(secret)


def redact(text: str, *, keep_lines: bool = False) -> str:
    """With `keep_lines`, a secret of several lines leaves as many, so that lines keep numbers."""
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


def redact_json(value: Any, depth: int = MAX_DEPTH) -> Any:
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
    name = f"(?i)(?:{patterns.SECRET_NAME}|^authorization|^(?:set-)?cookie)$"
    return redact_id(key), bool(re.search(name, key))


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
    if not present.isdisjoint(patterns.NAME_HINTS):
        text = _hide_named_values(text)
    return text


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
    hidden = _in_place_of(text[start:end], keep_lines)
    return text[match.start() : start] + hidden + text[end : match.end()]


def _hide_card_number(match: re.Match[str]) -> str:
    """Only if its check digit is right."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else REDACTED


def _hide_named_values(text: str) -> str:
    # Far quicker than a search that ignores case. Only this letter grows when it is lowered.
    lowered = text.replace("İ", "I").lower()
    end, parts = 0, []
    for name in re.finditer(patterns.SECRET_NAME, lowered):
        if name.start() >= end and (span := _value_after(text, name.start())):
            parts += [text[end : span[0]], REDACTED]
            end = span[1]
    return "".join(parts) + text[end:]


def _value_after(text: str, name_start: int) -> tuple[int, int] | None:
    """Where the credential is that a secret's name announces, if there is one."""
    match = re.compile(patterns.NAMED_VALUE).match(text, name_start)
    if match is None:
        return None
    group = "quoted" if match["quote"] else "bare"
    value = match[group] if match["quote"] else match[group].rstrip(".,;:)}?。，")
    if not _is_credential(value, match):
        return None
    start = match.start(group)
    if len(match[group]) < patterns.JUDGED_CHARACTERS:
        return start, start + len(value)
    beyond = re.compile(r"[\s\"'`]").search(text, match.end(group))
    return start, beyond.start() if beyond else len(text)


def _is_credential(value: str, match: re.Match[str]) -> bool:
    if re.fullmatch(patterns.NOT_A_VALUE, value):
        return False
    link = match["link"].strip()
    if "\n" in match["link"]:  # a wrapped line, but more often the next line of code
        is_erratic = len(re.findall(r"\d+|[A-Z]+", value)) > 2 and not match[0].endswith(":")
        return is_erratic and len(value) >= 8 and _looks_random(value)
    if link == "=" and not match["quote"] and match["link"] != link:
        return _looks_random(value)  # with spaces around it, this is code: `token = other_name`
    is_password = not re.search("(?i)token|key|secret|credential", match["name"])
    if link == "=" or (match["quote"] and link and (is_password or " " not in value)):
        return True
    if link == ":" and is_password and match.string[match.end() : match.end() + 1] in ("", "\n"):
        return len(value) >= 6
    if is_password and link and value.count("-") > 1 and not value.startswith("-"):
        return True  # a passphrase
    if is_password and link[-1:].isalpha() and re.fullmatch(r"[A-Za-z]{8,}", value):
        return bool(re.search("[a-z][A-Z]|[A-Z]{2}[a-z]", value))
    return _looks_random(value) and len(value) >= (6 if link else 10)


def _looks_random(value: str) -> bool:
    """Unlike a word or an ordinary identifier, it has digits, symbols or erratic capitals."""
    if not value.isascii() or re.fullmatch(r"[\d.:/-]{1,10}|\d+-?[a-z]+", value):
        return False
    return bool(re.search(r"\d|[!@#$%^&+]\w", value)) or len(re.findall("[a-z][A-Z]", value)) > 3
