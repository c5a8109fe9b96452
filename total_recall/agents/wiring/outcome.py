"""What became of each part, for people and for scripts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from total_recall.core.workspace.home import Report


class Outcome(NamedTuple):
    host: str
    part: str
    path: str
    # One of add, update, remove, unchanged, waiting (for a first rule) and failed.
    action: str
    error: str = ""

    @property
    def is_change(self) -> bool:
        return self.action in _DONE


_DONE = {"add": "added", "update": "updated", "remove": "removed"}
_STATES = {"unchanged": "unchanged", "waiting": "none yet", "failed": "FAILED"}


def report(
    outcomes: Sequence[Outcome], notes: Mapping[str, Sequence[str]], *, is_plan: bool
) -> Report:
    """`notes` has a key for each host."""
    words = _STATES | ({action: f"will {action}" for action in _DONE} if is_plan else _DONE)
    width = max((len(words[each.action]) for each in outcomes), default=0)
    lines = []
    for host, said in notes.items():
        rows = [
            f"{each.part:10}  {words[each.action]:{width}}  {_short(each.path)}"
            for each in outcomes
            if each.host == host
        ]
        lines += [host, *(f"  {line}" for line in (*rows, *said))]
    errors = (f"{each.path} was left alone: {each.error}" for each in outcomes if each.error)
    data = {
        "parts": [each._asdict() for each in outcomes],
        "notes": notes,
        "pending": is_plan and any(each.is_change for each in outcomes),
    }
    return Report("\n".join(lines), data, list(dict.fromkeys(errors)))


def _short(path: str) -> str:
    home = f"{Path.home()}/"
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path
