"""Runs git with no hook, no prompt and none of a calling repository's variables."""

import os
from pathlib import Path

from total_recall.core.errors import BadUsage
from total_recall.core.outside.programs import run_program
from total_recall.core.text.redact import redact

_OPTIONS = {
    "user.name": "total-recall",
    "user.email": "total-recall@localhost",
    "commit.gpgsign": "false",
    "core.autocrlf": "false",
    "core.symlinks": "false",
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "gc.autoDetach": "false",
    # A file resembles only its own last version. Trying others doubles the time of a large push.
    "pack.window": "1",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
# Inside a git hook, other variables of git would point it at the user's repository.
_KEPT = ("GIT_SSH", "GIT_SSL", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH")


def as_address(typed: str) -> str:
    """What means the same from any folder, and may be stored."""
    if redact(typed) != typed:
        raise BadUsage("the address holds a secret; use an SSH key or git's credential helper")
    is_folder = ":" not in typed.partition("/")[0]
    return os.path.abspath(os.path.expanduser(typed)) if is_folder else typed


def run_git(*arguments: str, folder: Path, seconds: float) -> str:
    """With no hook and no prompt."""
    variables = _NO_PROMPTS | {
        name: value
        for name, value in os.environ.items()
        if name not in _NO_PROMPTS and (not name.startswith("GIT_") or name.startswith(_KEPT))
    }
    options = (part for name, value in _OPTIONS.items() for part in ("-c", f"{name}={value}"))
    return run_program(["git", *options, *arguments], variables, seconds=seconds, folder=folder)
