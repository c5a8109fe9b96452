"""Who a mail is from. Only its address counts, since anybody can choose a name."""

import re

_NAMED = r"(?:[^\s@<>]*@)?[^\s@<>.]+(?:\.[^\s@<>.]+)+"


def address_in(sender: str) -> str:
    return written_address(sender).lower()


def written_address(sender: str) -> str:
    """Nothing if it names several. A name or a comment may hold anybody's, and does not count."""
    rest, depth, is_quoted = "", 0, False
    for piece in re.findall(r'(?s)\\.?|["()]|[^\\"()]+', sender[:2000]):
        if piece == '"' and not depth:
            is_quoted = not is_quoted
        elif piece in ("(", ")") and not is_quoted:
            depth = max(0, depth + (1 if piece == "(" else -1))
        elif not (depth or is_quoted):
            rest += piece
    words = re.findall(r"<([^<>]*)>", rest) or re.split(r"[\s,;:]", rest)
    found = {word.strip().lower(): word.strip() for word in words if "@" in word}
    return found.popitem()[1] if len(found) == 1 else ""


def is_address_or_domain(named: str) -> bool:
    return bool(re.fullmatch(_NAMED, _as_named(named)))


def is_from(address: str, named: str) -> bool:
    """`named` is a whole address, or a domain, which covers those below it."""
    name, _, domain = _as_named(named).rpartition("@")
    if name:
        return address == f"{name}@{domain}"
    _, at, own = address.rpartition("@")
    return bool(at) and "." in domain and f".{own}".endswith(f".{domain}")


def _as_named(named: str) -> str:
    return address_in(named) if "<" in named else named.strip().lower().lstrip("*.")
