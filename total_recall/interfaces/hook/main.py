"""`total-recall hook HOST`. Whatever goes wrong, the agent gets no error and no delay."""

import json
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from total_recall.agents.hooks import OFF_SWITCH, PROTOCOLS, read_event
from total_recall.context.hooks.prepared import log
from total_recall.core import limits
from total_recall.core.errors import BadUsage, Failure, explain
from total_recall.core.workspace.files import check_format, root_folder


def run(arguments: Sequence[str]) -> None:
    words, root = _parse(arguments)
    is_off = os.environ.get(OFF_SWITCH) or "--dry-run" in arguments
    as_json = "--json" in arguments
    try:
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(limits.HOOK_SECONDS)
        output = None if is_off else _serve(words, root)
        _print({"ok": True, "data": output} if as_json else output)
    except (Exception, KeyboardInterrupt) as error:
        signal.alarm(0)
        with suppress(Exception):
            log(root, f"{' '.join(words[:1])}: {explain(error)}")
        with suppress(Exception):
            _print(_failed(error) if as_json else None)
    finally:
        signal.alarm(0)


def _serve(words: list[str], root: str) -> dict[str, object] | None:
    from total_recall.context.hooks.prepared import known_projects
    from total_recall.interfaces.hook.answer import answer

    if len(words) != 1 or words[0] not in PROTOCOLS:
        raise BadUsage(f"expected one of {', '.join(PROTOCOLS)}, and got {' '.join(words)!r}")
    event = read_event(words[0], known_projects(root))
    if not os.path.isdir(root):
        raise BadUsage(f"there is no workspace at {root}; create it with `total-recall init`")
    # If the settings move this file, the helper refuses instead.
    check_format(root, f"{root}/memory/state/format")
    return event.reply(answer(root, event))


def _failed(error: BaseException) -> dict[str, object]:
    from total_recall.core.text.redact import redact

    other = "file_error" if isinstance(error, OSError) else "internal"
    code = error.code if isinstance(error, Failure) else other
    return {"ok": False, "error": {"code": code, "message": redact(explain(error))}}


def _print(output: dict[str, object] | None) -> None:
    if output is not None:
        # Not sys.stdout, whose last flush would spoil the exit code if the host has hung up.
        with open(sys.stdout.fileno(), "w", encoding="ascii", closefd=False) as stdout:
            stdout.write(json.dumps(output) + "\n")


def _parse(arguments: Sequence[str]) -> tuple[list[str], str]:
    """The arguments other than the workspace, and the workspace."""
    words, given, rest = [], "", iter(arguments)
    for argument in rest:
        name, _, value = argument.partition("=")
        if name == "--workspace":
            given = value or next(rest, "")
        elif argument != "--json":
            words.append(argument)
    return words, root_folder(given)


def _give_up(*_: object) -> None:
    raise Failure(f"gave up after {limits.HOOK_SECONDS} s; is the disk responding?")
