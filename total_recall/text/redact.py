"""Takes credentials out of text before it is stored, logged or sent.

A secret is known by its own format, by its place in an address or a command, or by a name near
it. For the last, the less the name and the link to it say, the more the value's shape must.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any

from total_recall.text import secret_patterns as patterns
from total_recall.text.digest import digest
from total_recall.text.display import without_invisible

REDACTED = "[redacted]"
MAX_DEPTH = 30

Span = tuple[int, int]

_LONG_WORD = r"(?<!\S)\S{16,}"
_HINTS = patterns.CARD_HINTS.union(*(hints for hints, _ in patterns.LABELLED + patterns.ARGUMENTS))
_ASCII_HINTS = tuple(filter(str.isascii, _HINTS))

# Splitting a text, or putting it into small type, can take twelve bytes a character.
_PIECE = 2**20
# How many characters from a name a random word still belongs to it.
_BEFORE, _AFTER = 50, 70
_MAX_PASSES = 20

_revealed: set[str] = set()
# Compiling waits for the first use, and this look-up is quicker than that of `re`.
_compiled = cache(re.compile)


class Shape(IntEnum):
    """How much a value looks like a secret."""

    NONE = 0  # a placeholder, code, a path, a number, color-primary-500, "required"
    WORD = 1  # sunflower, correct-horse-battery
    CHOSEN = 2  # hunter2, Summer2030!
    HASH = 3  # as often a commit or an id
    HEX = 4
    RANDOM = 5


class Name(IntEnum):
    """How surely a name announces a secret."""

    HINT = 0  # key, login, pass
    TOKEN = 1  # also a parser's, a model's or a designer's
    KEY = 2  # api_key, secret, DEPLOY_TOKEN
    PASSWORD = 3  # chosen by a person, so it may be a word


# For each link, the least shape that is a secret after a HINT, a TOKEN, a KEY and a PASSWORD.
_LEAST = {
    "assigned": (Shape.HEX, Shape.CHOSEN, Shape.CHOSEN, Shape.WORD),
    "stated": (Shape.HEX, Shape.HASH, Shape.CHOSEN, Shape.WORD),
    "beside": (Shape.RANDOM, Shape.HEX, Shape.HASH, Shape.CHOSEN),
    "near": (Shape.RANDOM, Shape.RANDOM, Shape.HEX, Shape.HEX),
}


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
    is_named = any(name > Name.HINT and end == len(key) for name, _, end in _find_names(key))
    is_login = re.search("(?i)(?:credentials?|_auth|^authorization|^(?:set-)?cookie)$", key)
    return redact_id(key), is_named or bool(is_login)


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
    spans = list(_find_named_values(text))
    for hints, pattern in patterns.ARGUMENTS if present else ():
        if not present.isdisjoint(hints):
            for match in re.finditer(pattern + patterns.VALUE, text):
                spans += _keep_if(Shape.CHOSEN, text, _locate_value(match))
    return _hide_spans(text, spans) if spans else text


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
    if end - start < 60 and _compiled(patterns.PLACEHOLDER).fullmatch(text, start, end):
        return match[0]
    hidden = _in_place_of(text[start:end], keep_lines)
    return text[match.start() : start] + hidden + text[end : match.end()]


def _hide_card_number(match: re.Match[str]) -> str:
    """Only if its check digit is right."""
    digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return match[0] if total % 10 else REDACTED


def _hide_spans(text: str, spans: list[Span]) -> str:
    done, parts = 0, []
    for start, end in sorted(spans):
        if start >= done:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(parts) + text[done:]


def _find_names(text: str) -> Iterator[tuple[Name, int, int]]:
    """Each name of a secret, where its telling word starts, and where the whole of it ends."""
    # Far quicker than a search that ignores case. Only this letter grows when it is lowered.
    for match in _compiled(patterns.NAME).finditer(text.replace("İ", "I").lower()):
        start, end = match.span()
        rest = _compiled(patterns.REST_OF_NAME).match(text, end)
        after = rest[0] if rest else ""
        before, word = text[max(0, start - 13) : start], text[start:end]
        name = _judge_name(before, word, after)
        if name is None:
            continue
        if not name and word in ("pass", "Pass") and text.startswith((":", "=", " is "), end):
            # No verb here. After another word it may still be a first or a second pass.
            name = Name.KEY if before[-2:-1].isalpha() else Name.PASSWORD
        yield name, start, end + len(after)


@lru_cache(maxsize=4096)
def _judge_name(before: str, word: str, rest: str) -> Name | None:
    small, last = word.lower(), before[-1:]
    goes_on = rest.removeprefix("s" if word[-1].islower() else "S")[:1]
    if goes_on.islower() or (goes_on.isupper() and word.isupper()):
        return None  # tokenizer, keyboard
    if last.isalpha() and not word.istitle() and small in ("pw", "psk", *patterns.LOGIN_NAMES):
        return None  # oauth, basalt
    if _compiled(patterns.NO_SECRET).search(before) or _is(patterns.ABOUT_SECRET, rest):
        return None
    is_variable = word.isupper() and last == "_"
    if small in patterns.LOGIN_NAMES or not _is(patterns.SAME_SECRET, rest):
        return Name.HINT
    if small in patterns.PASSWORD_NAMES:
        is_verb = small == "pass" and not last.isalpha() and last not in ("_", "-", ".")
        return Name.HINT if is_verb else Name.PASSWORD
    if small != "key":
        return Name.KEY if small == "secret" or is_variable else Name.TOKEN
    if _compiled(patterns.SECRET_KEY).search(before):
        return Name.KEY
    return Name.TOKEN if is_variable else Name.HINT


def _find_named_values(text: str) -> Iterator[Span]:
    value_end = table_end = 0
    for name, start, end in _find_names(text):
        if start < value_end:
            continue
        match = _compiled(patterns.LINK + patterns.VALUE).match(text, end)
        if match and (span := _judge_linked_value(match, name, start)):
            value_end = span[1]
            yield span
            continue
        yield from _find_phrased_values(text, name, start, end)
        yield from _find_nearby_values(text, name, start, end)
        if start >= table_end and (table := _find_table(text, start, end)):
            table_end = table.end()
            yield from _find_in_columns(table)


def _judge_linked_value(match: re.Match[str], name: Name, name_start: int) -> Span | None:
    """The value that follows a name directly, if it is a secret."""
    text, (start, end) = match.string, _locate_value(match)
    lead, word = text[max(0, name_start - 30) : name_start], text[name_start : match.start()]
    if (lead + word).lower().endswith(text[start:end].lower()):
        return None  # ACCESS_TOKEN = "access_token"
    if _is_setting(match, name, word, text[start:end]):
        return start, _find_end(text, start, end)
    link = "assigned" if match["assigned"] else "stated" if match["stated"] else "beside"
    is_flag = match["beside"] == " " and _compiled(patterns.FLAG).search(lead)
    if match["beside"] == ", " and not match["quoted"]:
        link = "near"  # the next clause, or the next argument
    elif match["to"] and not _compiled(patterns.CHANGED).search(lead + text[name_start:start]):
        link = "near"
    shape = _judge_shape(text[start:end])
    is_cited = match["beside"] == " " and match["quoted"] and match["quote"] != "`"
    is_as_good_as_assigned = is_flag or (is_cited and name == Name.PASSWORD)
    if shape < _LEAST["assigned" if is_as_good_as_assigned else link][name]:
        return None
    if shape >= Shape.HEX or match["quoted"]:
        return start, _find_end(text, start, end)
    if shape == Shape.WORD and link != "stated" and _is(patterns.IDENTIFIER, text[start:end]):
        return None
    if shape == Shape.WORD and word.lower() == "passphrase":
        more = _compiled(patterns.MORE_WORDS).match(text, end)
        end = more.end() if more else end
    # What goes on after the value shows it to be a piece of prose or of code.
    if "\n" in (match["beside"] or ""):
        ending = patterns.LINE_END
    elif shape == Shape.WORD:
        ending = patterns.LINE_END if is_flag or "=" in match[link] else patterns.CLAUSE_END
    else:
        ending = patterns.NO_METHOD
    return (start, end) if _compiled(ending).match(text, end) else None


def _is_setting(match: re.Match[str], name: Name, word: str, value: str) -> bool:
    """What is set outright under a sure name is secret whatever its shape, unless it refers on."""
    if match["quoted"]:
        is_set = match["assigned"] or (match["beside"] and word.isupper())
        if name < Name.KEY or not is_set or (match["quote"] or "").endswith("`"):
            return False
    elif (
        match["assigned"] != "="
        or match.end("assigned") != match.start("bare")
        or (name < Name.KEY and word.lower() != "token")
    ):
        return False
    elif not word.isupper() and (
        match.string.startswith((",", ")"), match.start("bare") + len(value))
        or _is(patterns.EXPRESSION, value)
    ):
        return False  # an argument of a call
    if " " in value:  # a passphrase, or the text of a form
        return name == Name.PASSWORD and _is(r"[a-z]+(?: \w+)+", value) and not _has_name(value)
    return value.isdigit() or not (_is(patterns.COMMON_WORD, value) or _refers_on(value))


def _find_phrased_values(text: str, name: Name, start: int, end: int) -> Iterator[Span]:
    """A value before its name, or after a user's name."""
    if name and _compiled(patterns.NAME_END).match(text, end):
        match = _compiled(patterns.VALUE_BEFORE).search(text, max(0, start - _AFTER), start)
        if match:
            is_plain = (match["verb"] or match["quote"]) and not match["loose"]
            least = _LEAST["stated" if is_plain else "beside"][name]
            yield from _keep_if(least, text, match.span("value"))
    elif text[start:end].lower().startswith(("cred", "log", "sign")):
        match = _compiled(patterns.PAIR + patterns.VALUE).match(text, end)
        if match:
            yield from _keep_if(Shape.CHOSEN, text, _locate_value(match))


def _find_nearby_values(text: str, name: Name, start: int, end: int) -> Iterator[Span]:
    """Words so random that they need no link: in the name's line, or opening a later one."""
    # A word that is partly within reach is read whole.
    reach = max(0, start - _BEFORE)
    floor, ceiling = max(0, reach - patterns.JUDGED_CHARACTERS), end + patterns.JUDGED_CHARACTERS
    first = max(floor, text.rfind(" ", floor, reach), text.rfind("\n", floor, start))
    last = text.find(" ", end + _AFTER, ceiling)
    for match in _compiled(patterns.LONG_WORD).finditer(text, first, ceiling if last < 0 else last):
        at = match.start(1)
        if at > end + _AFTER:
            return
        if match.end() < reach or at <= start < match.end():
            continue
        if _judge_shape(match[1].rstrip(".*")) < _LEAST["near"][name]:
            continue
        _, newline, lead = text[end:at].rpartition("\n")
        is_in_other_line = newline and any(map(str.isalnum, lead))
        is_named = _compiled(patterns.OTHER_NAME).search(text, max(0, at - _AFTER), at)
        if not is_in_other_line and not is_named:
            whole = match.re.match(text, match.start()) or match
            yield at, at + len(whole[1].rstrip(".*"))


def _find_table(text: str, start: int, end: int) -> re.Match[str] | None:
    """The table in whose heading this name stands."""
    line = text.rfind("\n", max(0, start - 200), start) + 1
    is_cell = start - line <= 200 and _compiled(r"[*` ]{0,40}[|,\t\r\n]").match(text, end)
    return _compiled(patterns.TABLE).match(text, line) if is_cell else None


def _find_in_columns(table: re.Match[str]) -> Iterator[Span]:
    heading, *rows = table[0].split("\n")
    least = {
        column: _LEAST["beside"][name]
        for column, title in enumerate(heading.split(table[1]))
        for name, _, _ in _find_names(title)
    }
    at = table.start() + len(heading) + 1
    for row in rows:
        for column, cell in enumerate(row.split(table[1])):
            value = cell.strip(" \r`*\"'")
            if column in least and " " not in value:
                start = at + cell.find(value)
                yield from _keep_if(least[column], table.string, (start, start + len(value)))
            at += len(cell) + 1


def _locate_value(match: re.Match[str]) -> Span:
    if match["quoted"]:
        return match.span("quoted")
    start, value = match.start("bare"), match["bare"]
    if len(value) < patterns.JUDGED_CHARACTERS and REDACTED not in value:
        value = value.rstrip(".,;:)]}?*|")
    return start, start + len(value)


def _find_end(text: str, start: int, end: int) -> int:
    """A long value is judged by its beginning, and goes whole."""
    if end - start < patterns.JUDGED_CHARACTERS:
        return end
    beyond = _compiled(r"[\s\"'`]").search(text, end)
    return beyond.start() if beyond else len(text)


def _keep_if(least: Shape, text: str, span: Span) -> list[Span]:
    return [span] if _judge_shape(text[slice(*span)][: patterns.JUDGED_CHARACTERS]) >= least else []


def _is(pattern: str, text: str) -> bool:
    return bool(_compiled(pattern).fullmatch(text))


def _refers_on(value: str) -> bool:
    return _is(patterns.PLACEHOLDER, value) or _is(patterns.REFERENCE, value)


def _has_name(text: str) -> bool:
    return any(name for name, _, _ in _find_names(text))


@lru_cache(maxsize=4096)
def _judge_shape(value: str) -> Shape:
    if len(value) < 5 or " " in value or _refers_on(value) or _is(patterns.OUR_ID, value):
        return Shape.NONE
    if _is(patterns.HASH, value) and not value.isalpha() and not value.isdigit():
        return Shape.HASH
    if _is(patterns.HEX, value):
        return Shape.HEX
    if value.isascii() and not _is(patterns.JOINED_WORDS, value) and _is_random(value):
        return Shape.RANDOM
    if _is(f"{patterns.COMMON_WORD}|{patterns.ADJECTIVE}", value.rstrip("!")):
        return Shape.NONE
    if _is(patterns.WORDS, value):
        return Shape.NONE if _has_name(value) else Shape.WORD
    is_chosen = value.isascii() and _is(patterns.CHOSEN, value)
    return Shape.CHOSEN if is_chosen and not _is(patterns.EXPRESSION, value) else Shape.NONE


@cache
def _common_pairs() -> frozenset[str]:
    return frozenset(row[0] + letter for row in patterns.FOLLOWERS.split() for letter in row[1:])


def _is_random(value: str) -> bool:
    """Many of its neighbouring signs would not stand together in words and numbers."""
    common, odd, count = _common_pairs(), [], 0
    # At the ends of a word, symbols are operators, as in `count++`.
    for piece in _compiled(patterns.PIECE).findall(value.strip(patterns.SYMBOLS)):
        count += len(piece) - 1
        if not _is(patterns.ABBREVIATION, piece):
            # A capitalised word may follow anything.
            for part in _compiled(patterns.CAMEL_HUMP).split(piece):
                for pair in map("".join, pairwise(part)):
                    is_hump = pair[0].islower() and pair[1].isupper()
                    if not pair.isdigit() and (is_hump or pair.lower() not in common):
                        odd.append(pair)
    # Names without digits, such as PostgreSQL, have a few odd pairs too.
    return len(set(odd)) >= (6 if value.isalpha() else 4) and len(odd) >= 0.35 * count
