"""Expected failures. A message names the cause and the fix; the class sets the exit code."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

_FIXES = {
    errno.ENOSPC: "; free some space and run it again",
    errno.EDQUOT: "; free some space and run it again",
    errno.EIO: "; check the disk and run it again",
}


class Failure(Exception):
    code = "failed"
    exit_code = 1
    _argument = ""


class BadUsage(Failure):
    code = "usage"
    exit_code = 2


class ChangedMeanwhile(Failure):
    """What the user decided on is no longer what they were shown."""


class BadSetting(Failure):
    code = "settings"
    exit_code = 2


def explain(error: BaseException) -> str:
    """One line for a person, whatever was raised."""
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory; free some, or give it less at a time"
    if isinstance(error, FileNotFoundError) and not error.filename and _is_folder_deleted():
        return "the current folder was deleted; change to another and run it again"
    if isinstance(error, OSError) and error.strerror:
        cause = error.strerror + _FIXES.get(error.errno or 0, "")
        return f"{error.filename}: {cause}" if error.filename else cause
    return f"{type(error).__name__}: {error}"


def how_to_add(extra: str) -> str:
    """Not by the project's name, since it is not published on PyPI."""
    return f"install again from your checkout, as in `uv tool install '.[{extra}]'`"


def _is_folder_deleted() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


@contextmanager
def naming(argument: str) -> Iterator[None]:
    """Add to a failure which argument caused it."""
    try:
        yield
    except Failure as error:
        error._argument = error._argument or argument
        raise


def argument_of(error: BaseException) -> str:
    """The argument or field at fault, for interfaces that name one."""
    return error._argument if isinstance(error, Failure) else ""


def unreadable(syntax: str, line: object) -> Failure:
    """A parser's own message could quote a key, so only the line is named."""
    place = f" near line {line}" if line else ""
    return Failure(f"not valid {syntax}{place}; correct it and run this command again")
