"""The lines that tell an agent which commands the user has."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from total_recall.context.instructions.selection import Selection, as_item, fits
from total_recall.core.text.display import counted
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace
from total_recall.store.commands.catalogue import Verb, all_verbs, winners
from total_recall.store.commands.script import HARMLESS, Header

_REST = "commands:rest"


class Listed(NamedTuple):
    # Stands beside the ids of nodes, none of which has a colon.
    id: str
    name: str
    is_personal: bool
    line: str
    short_line: str


def verbs_at(workspace: Workspace, folder: Path | None) -> list[Listed]:
    """Those that would run there. Nothing of an untrusted file is used, not even its name."""
    verbs = [verb for verb in winners(all_verbs(workspace, folder)) if verb.is_trusted]
    for verb in verbs:
        if verb.problem:
            workspace.warn(f"a command is not listed: {verb.problem}")
    return [_listed(verb, verb.header) for verb in verbs if verb.header]


def _listed(verb: Verb, header: Header) -> Listed:
    care = "" if header.risk == HARMLESS else "; ask the user before adding --yes"
    short = f"Command `{verb.call}` (risk: {header.risk}{care})"
    line = as_item(f"{short}: {redact(header.summary)}")
    kind = verb.scope.kind
    return Listed(f"{kind}:{verb.name}", verb.name, kind == "machine", line, as_item(short))


def fit_verbs(rules: Selection, verbs: Sequence[Listed]) -> dict[str, str]:
    """In the room that the rules leave: with their help, else without, else as many as fit."""

    def has_room(lines: Mapping[str, str]) -> bool:
        return fits([*rules.lines.values(), *lines.values()])

    for lines in ({v.id: v.line for v in verbs}, {v.id: v.short_line for v in verbs}):
        if has_room(lines):
            return lines
    best: dict[str, str] = {}
    nearest_first = sorted(verbs, key=lambda verb: verb.is_personal)
    for count in range(len(verbs)):
        rest = counted(len(verbs) - count, "more command" if count else "command")
        lines = {verb.id: verb.short_line for verb in nearest_first[:count]}
        lines[_REST] = as_item(f"`total-recall command list` shows {rest}.")
        if not has_room(lines):
            break
        best = lines
    return best
