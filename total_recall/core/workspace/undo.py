"""Reverses the latest consolidation, and keeps what was written since."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path

from total_recall.core.clock import parse_time, stamp
from total_recall.core.errors import ChangedMeanwhile
from total_recall.core.text.display import digest
from total_recall.core.text.encoding import decode, read_text
from total_recall.core.text.merge import merge_lines
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan, Replace
from total_recall.core.workspace.records import read_json

_PAUSE = timedelta(days=1)
_NOTE = (
    r"(?m)^(?P<bullet> *[-*+] (?:[🔴🟡🟢] )?(?:\d\d?:\d\d )?)(?P<words>.*?)"
    r"(?P<tags> ?<!--(?:.*\bdc:id=(?P<id>[\w-]+))?.*|\r?$)"
)


def undo(workspace: Workspace, expected: str | None = None) -> Report:
    """`expected` is the `mark` of the consolidation that the user was shown."""
    with workspace.lock("consolidation"):
        records = workspace.committer.undo_records()
        if expected is not None and expected not in map(mark, records[-1:]):
            raise ChangedMeanwhile("that is no longer the latest change, so nothing was undone")
        if not records:
            return Report("Nothing to undo.", {"undone": None, "files": []})
        label, steps = workspace.committer.load(records[-1])
        plan = Plan()
        replaced = [step for step in steps if isinstance(step, Replace)]
        edits = {key: words for step in replaced for key, words in _edited_notes(step)}
        for step in replaced:
            plan.edit(step.path, partial(_reversed, step, edits))
        files = [workspace.paths.show(path) for path in plan.changes]
        plan.delete(records[-1])
        plan.write_json(_pause_file(workspace), {"until": stamp(workspace.now() + _PAUSE)})
        workspace.commit(plan)
    text = (
        f"{'Would undo' if workspace.dry_run else 'Undid'} the {label}.\n"
        "Scheduled consolidation pauses for a day. To keep a note for good, add dc:ttl=never to it."
    )
    return Report(text, {"undone": label, "files": files})


def mark(record: Path) -> str:
    """Tells one consolidation from another. Its number does not, since an undo frees that."""
    return digest(record.name, read_text(record))


def is_paused(workspace: Workspace) -> bool:
    """Or the next scheduled run would do again what the user has just undone."""
    until = parse_time(read_json(_pause_file(workspace)).get("until"))
    return until is not None and workspace.now() < until


def _pause_file(workspace: Workspace) -> Path:
    return workspace.paths.state / "consolidation-pause.json"


def _words_by_id(text: str) -> dict[str, str]:
    return {found["id"]: found["words"] for found in re.finditer(_NOTE, text) if found["id"]}


def _edited_notes(step: Replace) -> Iterator[tuple[str, str]]:
    """The new words of this file's notes: by id, and by the old words for a line that had no id."""
    then = _words_by_id(decode(step.after or b"")[0])
    for id, words in (_words_by_id(read_text(step.path)) if then else {}).items():
        if then.get(id, words) != words:
            yield from ((id, words), (then[id], words))


def _reversed(step: Replace, edits: dict[str, str], current: str) -> str | None:
    """An edited note goes back to where it was, with its new words."""

    def edited(note: re.Match[str]) -> str:
        return note["bullet"] + edits.get(note["id"] or note["words"], note["words"]) + note["tags"]

    before, after = (
        re.sub(_NOTE, edited, decode(data or b"")[0]) for data in (step.before, step.after)
    )
    return merge_lines(after, before, current) or None
