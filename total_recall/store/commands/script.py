"""A command's file: a `#!` line, then comments that say what it does and what it may cost."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from total_recall.core.errors import BadUsage
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.values import suggestion

HARMLESS = "none"
RISKS = {
    HARMLESS: "",
    "spending": "spends money",
    "dns": "changes DNS or certificates",
    "production": "changes production",
    "credentials": "changes or revokes credentials",
}

_COMMENT = r"\s*(#+|//+|--+|;+)"
_FIELD = rf"(?i){_COMMENT}\s*(help|risk|env|pinned|pinned-handler)\s*:(.*)"
# Lines that work only at the very top of a file.
_OPENING = r"#!|<\?php\s*$|#.*coding[:=]"
_MARKERS = {r"node|nodejs|deno|bun|tsx|zx|swift|rust-script": "//", r"lua|luajit|runghc": "--"}


class BadScript(BadUsage):
    code = "bad_command"


class Header(NamedTuple):
    help: str
    risk: str
    # The variables of the workspace's .env that it is given.
    variables: tuple[str, ...]
    # Files that it runs with, by path from the top of the workspace or project, with their SHA-256.
    pinned: dict[str, str]
    # The pinned file that runs in its place, if any.
    handler: str

    @property
    def summary(self) -> str:
        return shorten(self.help.partition("\n")[0], 120)


def read_header(text: str) -> Header:
    if "\0" in text:
        raise BadScript("it is not a text file; write a script that calls the program")
    fields: dict[str, list[str]] = {}
    for _, key, value in _fields(text.split("\n")):
        fields.setdefault(key, []).append(value)
    handlers = [_pin(value) for value in fields.get("pinned-handler", ())]
    if not handlers:
        interpreter(text)
    help = "\n".join(map(one_line, fields.get("help", ()))).strip()
    help = as_bytes(help).decode(errors="replace")  # the script need not be UTF-8, but this must
    if not help:
        raise BadScript("it has no help; add a comment `# help: TEXT` (or create --description)")
    return Header(
        help,
        _risk(fields.get("risk", ())),
        _variables(fields.get("env", ())),
        dict([*handlers, *map(_pin, fields.get("pinned", ()))]),
        handlers[0][0] if handlers else "",
    )


def interpreter(text: str) -> list[str]:
    """The program that the `#!` line names, with its options."""
    found = re.fullmatch(r"#![ \t]*(/\S+)\s*(.*)", text.partition("\n")[0].rstrip())
    if not found:
        raise BadScript("its first line names no interpreter; begin with a line such as #!/bin/sh")
    # `env -S` does its own splitting, with quotes.
    return [found[1], *([found[2]] if found[2].startswith("-S") else found[2].split())]


def with_header(text: str, *, help: str = "", risk: str = "", variables: Sequence[str] = ()) -> str:
    """What is given takes the place of what the script says."""
    given = {"help": help.splitlines(), "risk": risk.splitlines(), "env": _listed(variables)}
    lines = text.split("\n")
    marker = _marker(lines)
    replaced = {number for number, key, _ in _fields(lines) if given.get(key)}
    kept = [line for number, line in enumerate(lines) if number not in replaced]
    added = [f"{marker} {key}: {value}".rstrip() for key in given for value in given[key]]
    start = _opening_lines(kept)
    return "\n".join([*kept[:start], *added, *kept[start:]])


def for_handler(
    handler: str, files: Mapping[str, bytes], *, help: str, risk: str, variables: Sequence[str] = ()
) -> str:
    """A command that runs `handler` among `files`, which include it, while none has changed."""
    interpreter(files[handler].decode(errors="replace"))
    pins = "".join(
        f"# pinned{'-handler' if path == handler else ''}: {sha256(data)} {path}\n"
        for path, data in sorted(files.items())
    )
    text = with_header(pins, help=help, risk=risk, variables=variables)
    if read_header(text).pinned.keys() != files.keys():
        raise BadScript("a file's name has a line break or ends in a space; rename it")
    return text


def with_pins(text: str, files: Mapping[str, bytes]) -> str:
    """The same command, pinned to what its files hold now."""
    lines = text.split("\n")
    for number, key, value in list(_fields(lines)):
        if key.startswith("pinned"):
            path, old = _pin(value)
            lines[number] = lines[number].replace(old, sha256(files[path]), 1)
    return "\n".join(lines)


def sha256(content: str | bytes) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else as_bytes(content)).hexdigest()


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def visible(text: str) -> str:
    """For reading before trusting: no character can move the cursor, or hide or reorder text."""
    return "".join(
        each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text
    )


def _opening_lines(lines: Sequence[str]) -> int:
    return next((n for n, line in enumerate(lines) if not re.match(_OPENING, line)), len(lines))


def _fields(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    """The header ends at the first line of code."""
    for number, line in enumerate(lines):
        if field := re.match(_FIELD, line):
            yield number, field[2].lower(), field[3].strip()
        elif line.strip() and not re.match(f"{_OPENING}|{_COMMENT}", line):
            return


def _marker(lines: Sequence[str]) -> str:
    for number, _, _ in _fields(lines):
        return re.split(r"\w", lines[number])[0].strip()
    known = (mark for names, mark in _MARKERS.items() if re.search(rf"\b({names})\d*\b", lines[0]))
    return next(known, "#")


def _listed(variables: Sequence[str]) -> list[str]:
    return [", ".join(_variables(variables))] if variables else []


def _risk(written: Sequence[str]) -> str:
    known = ", ".join(RISKS)
    if not written:
        raise BadScript(
            f"it has no risk; add a comment `# risk: CLASS` (or create --risk): {known}"
        )
    risks = {value.strip("\"'").lower() for value in written}
    if len(risks) > 1:
        raise BadScript("it has several `risk:` comments; keep one")
    if (risk := risks.pop()) not in RISKS:
        hint = suggestion(risk, RISKS) or f"; use one of {known}"
        raise BadScript(f"its risk is {shorten(risk, 30)!r}{hint}")
    return risk


def _variables(written: Sequence[str]) -> tuple[str, ...]:
    names = [name for value in written for name in re.findall(r"[^\s,;]+", value)]
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in names):
        raise BadScript("`env:` takes only the names of variables; their values belong in .env")
    return tuple(dict.fromkeys(names))


def _pin(written: str) -> tuple[str, str]:
    found = re.fullmatch(r"([0-9a-f]{64})\s+(.+)", written)
    if not found or found[2].startswith("/") or ".." in PurePosixPath(found[2]).parts:
        raise BadScript("`pinned:` takes a SHA-256, then a relative path without `..`")
    return found[2], found[1]
