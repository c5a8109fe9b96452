"""Access tokens. Only their hashes are kept, among this machine's state, which is never shared."""

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from total_recall.core.clock import stamp
from total_recall.core.errors import BadUsage
from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import parse_record

# `owner` is the link that `serve` prints. It alone acts as the user; agents hold the others.
Access = Literal["read", "write", "owner"]

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,39}"
_MAY: dict[Access, str] = {
    "read": "read-only",
    "write": "read and write",
    "owner": "the link that `serve` printed",
}


class Token(NamedTuple):
    name: str
    access: Access
    created: str
    sha256: str

    def summary(self) -> dict[str, object]:
        return {"name": self.name, "read_only": self.access == "read", "created": self.created}


def read_tokens(workspace: Workspace) -> list[Token]:
    return list(_parse(read_text(_file(workspace))).values())


def find_token(workspace: Workspace, secret: str) -> Token | None:
    digest = _digest(secret)
    return next((t for t in read_tokens(workspace) if is_same(t.sha256, digest)), None)


def is_same(one: str, other: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(one.encode(errors="replace"), other.encode(errors="replace"))


def issue(workspace: Workspace, name: str, access: Access) -> tuple[Token, str]:
    """The token and its secret. It replaces any token of that name."""
    # 192 random bits cannot be guessed, so a slow or salted hash would add nothing.
    secret = f"trt_{secrets.token_hex(24)}"
    token = Token(name, access, stamp(workspace.now()), _digest(secret))
    _change(workspace, lambda tokens: tokens | {name: token})
    return token, secret


def withdraw(workspace: Workspace, token: Token) -> None:
    _change(workspace, lambda tokens: {name: t for name, t in tokens.items() if t != token})


def create_token(workspace: Workspace, name: str | None, *, read_only: bool) -> Report:
    with workspace.lock("tokens"):
        taken = {token.name for token in read_tokens(workspace)}
        if name is None:
            name = next(free for n in count(1) if (free := f"token-{n}") not in taken)
        _require_usable(name, taken)
        token, secret = issue(workspace, name, "read" if read_only else "write")
    if workspace.dry_run:
        return Report(f"Would create the token {name}.", token.summary() | {"token": None})
    return Report(secret, token.summary() | {"token": secret})


def list_tokens(workspace: Workspace) -> Report:
    tokens = read_tokens(workspace)
    width = max((len(token.name) for token in tokens), default=0)
    lines = [f"{t.name:{width}}  {t.created[:10]}  {_MAY[t.access]}" for t in tokens]
    text = "\n".join(lines) or "No tokens. Make one with `total-recall token create`."
    return Report(text, [token.summary() for token in tokens])


def revoke_token(workspace: Workspace, given: str) -> Report:
    """By its name, or by the token itself, which is all that one may have of a leaked one."""
    tokens = {token.name: token for token in read_tokens(workspace)}
    token = tokens.get(given) or find_token(workspace, given.strip())
    if token is None:
        hint = suggestion(given, tokens) or "; `total-recall token list` shows their names"
        raise BadUsage(f"there is no token {given!r}{hint}")
    withdraw(workspace, token)
    verb = "Would revoke" if workspace.dry_run else "Revoked"
    return Report(f"{verb} {token.name}.", token.summary())


def _require_usable(name: str, taken: set[str]) -> None:
    if not re.fullmatch(NAME, name):
        raise BadUsage(f"the name is {name!r}; use up to 40 letters, digits, dots and dashes")
    if re.fullmatch(r"browser-\d+", name):
        raise BadUsage(f"`serve` gives names like {name} to its own links; choose another")
    if name in taken:
        raise BadUsage(f"there is a token named {name} already; revoke it, or choose another name")


def _file(workspace: Workspace) -> Path:
    return workspace.paths.state / "tokens.json"


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _parse(text: str) -> dict[str, Token]:
    """What is damaged lets nobody in."""
    return {
        name: Token(name, saved["access"], str(saved.get("created")), str(saved.get("sha256")))
        for name, saved in (parse_record(text) or {}).items()
        if isinstance(saved, dict) and saved.get("access") in get_args(Access)
    }


def _change(workspace: Workspace, change: Callable[[dict[str, Token]], dict[str, Token]]) -> None:
    def edit(text: str) -> str:
        saved = {
            name: {"access": token.access, "created": token.created, "sha256": token.sha256}
            for name, token in change(_parse(text)).items()
        }
        return json.dumps(saved, indent=2) + "\n"

    plan = Plan()
    plan.edit(_file(workspace), edit)
    workspace.commit(plan)
