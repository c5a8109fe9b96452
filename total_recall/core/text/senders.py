"""Who a mail is from. Only its address counts, since anybody can choose a name."""

import re

_NAMED = r"(?:[^\s@<>]*@)?[^\s@<>.]+(?:\.[^\s@<>.]+)+"


def address_in(sender: str) -> str:
    """The last one, because a display name may hold somebody else's."""
    bracketed = re.search(r"<([^<>]*)>[^<>]*$", sender)
    bare = re.search(r"[^\s<>:\"(),]+@[^\s<>\"(),]+", sender[:400])
    return (bracketed[1] if bracketed else bare[0] if bare else sender).strip().lower()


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
