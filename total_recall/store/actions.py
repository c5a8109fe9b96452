"""What an agent did, as the archive keeps it: no file's body, and of an output only its errors."""

import os
import re

from total_recall.agents.turns import Turn
from total_recall.core import limits
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.redact import storable
from total_recall.core.workspace.projects import checkout_of
from total_recall.store.lessons.runs import ends_of
from total_recall.store.lessons.signatures import complaints, error_line, only_looks, shown_error

_ERROR_LINES = 3
_OUTPUT_CHARACTERS = 50_000
_FILE_BODY = (
    r"(?s)((?:\bcat\b[^\n|]*>|\btee\b|\bapply_patch\b)[^\n]*<<[^\n]*|<<[^\n|)]*>[^\n]*)\n.*"
)
# A pipe hides a failure from the exit status.
_PLAIN_ERROR = r"(?:Error|ERROR|error|fatal|panic)(?: ?\[?[A-Z]+\d+\]?)?: |ERR[_!]"

# What `command_text` puts before the lines that say how it went.
OUTCOME = "\n→ "


def command_text(turn: Turn) -> str:
    """Redacted before anything is cut, so that no half of a secret is left."""
    command = re.sub(_FILE_BODY, r"\1 …", storable(turn.text[:_OUTPUT_CHARACTERS]).strip())
    command = command.removeprefix(f"cd {turn.cwd} && ")
    text = f"$ {shorten(command, limits.COMMAND_CHARACTERS)}"
    if turn.purpose:
        text += f"\n# {shown_error(one_line(storable(turn.purpose)))}"
    output = ends_of(turn.output)
    if turn.status:
        output = storable(output)
        lines = complaints(output) or [error_line(output)]
        text += f"{OUTCOME}exit {turn.status}"
    elif re.search(_PLAIN_ERROR, output) and "|" in command and not only_looks(command):
        lines = [line for line in complaints(storable(output)) if re.search(_PLAIN_ERROR, line)]
    else:
        lines = ["ok"] if turn.status == 0 else []
    return text + "".join(f"{OUTCOME}{shown_error(line)}" for line in lines[:_ERROR_LINES] if line)


def only_looked(text: str) -> bool:
    """Whether an archived command changed nothing."""
    return only_looks(command_in(text))


def command_in(text: str) -> str:
    """An archived command without its purpose and outcome."""
    return text.removeprefix("$ ").partition("\n# ")[0].partition(OUTCOME)[0]


def path_in_project(path: str, cwd: str) -> str:
    """From the top of the checkout, so that it is the same in every worktree."""
    whole = os.path.normpath(os.path.join(cwd, path))
    return whole.removeprefix(os.path.join(checkout_of(cwd) or cwd, "")) if cwd else path


def has_failed(text: str) -> bool:
    """Whether an archived command ended in an error."""
    return OUTCOME in text and not text.endswith(f"{OUTCOME}ok")
