"""The user's corrections to what is stored, made without an editor.

Each takes `seen`, the version that the user had before them, and refuses to change another.
"""

from dataclasses import replace
from pathlib import Path

from total_recall.core.errors import BadUsage, ChangedMeanwhile, Failure
from total_recall.core.text.digest import digest
from total_recall.core.text.display import one_line
from total_recall.core.text.encoding import read_text
from total_recall.core.text.front_matter import split
from total_recall.core.text.redact import REDACTED
from total_recall.core.text.storable import storable
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.report import Report
from total_recall.store.admission.admit import Outcome, admitting, reconsider, transaction_for
from total_recall.store.admission.candidates import cleaned
from total_recall.store.admission.remember import remember, report_outcome
from total_recall.store.notes.note import Note, parse_day, parse_note, split_speaker
from total_recall.store.notes.notebook import read_entries, read_notes
from total_recall.store.search.document import Document
from total_recall.store.vault.node import Node
from total_recall.store.vault.store import Vault, find_node

_MAX_NOTE_CHARACTERS = 2000
_CATEGORIES = {
    "rule": "invariants",
    "preference": "preferences",
    "habit": "patterns",
    "decision": "decisions",
}


def category_for(note_type: str) -> str:
    return _CATEGORIES.get(note_type, "facts")


def version_of(text: str) -> str:
    return digest(text)


def require_version(text: str, seen: str) -> None:
    if version_of(text) != seen:
        raise ChangedMeanwhile("it has changed since you opened it, so nothing was saved")


def revise_node(workspace: Workspace, id: str, body: str, title: str, seen: str) -> Report:
    """As `vault edit` does. Without a title, the body's first line serves."""
    with admitting(workspace) as plan:
        transaction = transaction_for(workspace, plan)
        old = find_node(transaction.planned.nodes.values(), id)
        # Under the write lock, since somebody with an editor does not wait for the vault's.
        plan.require(lambda: require_version(Vault(workspace).get(old.id).text, seen))
        _require_all_shown(split(read_text(old.path)).body, old.path)
        new = cleaned(replace(old, body=body, title=title), workspace.now())
        _require_words(workspace, body, new.body)
        node = transaction.change(
            plan, old.id, body=new.body, title=new.title, updated=workspace.now()
        )
        outcome = reconsider(transaction, plan, node) if node.is_active else Outcome("added", node)
    return report_outcome(f"Saved {node.id}", outcome)


def revise_note(workspace: Workspace, found: Document, typed: str, seen: str) -> Report:
    """Only its words change. A note without an id of its own gets another with them."""
    text = one_line(storable(typed))
    _require_words(workspace, typed, text)
    if len(text) > _MAX_NOTE_CHARACTERS:
        raise BadUsage(
            f"text has {len(text):,} characters, and a note holds {_MAX_NOTE_CHARACTERS:,}; "
            "shorten it, or store it with `total-recall remember`"
        )
    path, plan, data = workspace.paths.base / found.file, Plan(), {}

    def rewrite(current: str) -> str:
        number, note = _place_of(found, current, path)
        require_version(note.text, seen)
        lines = current.split("\n")
        lines[number] = _reworded(lines[number], note, text)
        revised = _notes_by_line("\n".join(lines), path).get(number)
        if revised is None:
            raise BadUsage("text would be read as a heading or a date; begin it with a word")
        data["id"] = revised.id
        return "\n".join(lines)

    plan.edit(path, rewrite)
    with workspace.lock("consolidation"):
        workspace.commit(plan)
    return Report(f"Saved {data['id']}.", data)


def verify_note(workspace: Workspace, found: Document, seen: str) -> Report:
    """A note fades, so one that the user vouches for becomes a node."""
    require_version(found.text, seen)
    candidate = Node(
        body=split_speaker(found.text)[1] if found.sources else found.text,
        origin=found.origin,
        verified=True,
        category=category_for(found.type),
        project=found.project,
        sources=(found.id, *found.sources),
    )
    return remember(workspace, candidate, force=False)


def _notes_by_line(text: str, path: Path) -> dict[int, Note]:
    entries = read_entries(text, parse_day(path.stem))
    return {entry.start + n: note for entry in entries for n, note in enumerate(entry.notes)}


def _place_of(found: Document, text: str, path: Path) -> tuple[int, Note]:
    for number, note in reversed(_notes_by_line(text, path).items()):
        if note.id == found.id:
            _require_all_shown(text.split("\n")[number], path)
            return number, note
    # The id of a line without tags is made of the words that may be shown.
    if any(note.id == found.id for note in read_notes(storable(text), parse_day(path.stem))):
        _require_all_shown(text, path)
    raise ChangedMeanwhile("it was changed or moved since you opened it, so nothing was saved")


def _reworded(line: str, note: Note, text: str) -> str:
    tags = line.rfind("<!--") if parse_note(line, None, {}).tags else len(line)
    start = line.rfind(note.text, 0, tags)
    if start < 0:  # some of its words stand after its tags
        return line[: len(line) - len(line.lstrip())] + replace(note, text=text).line()
    return line[:start] + text + line[start + len(note.text) :]


def _require_all_shown(written: str, path: Path) -> None:
    if storable(written) != written:
        raise Failure(f"it holds a secret or private text that saving would drop; edit {path}")


def _require_words(workspace: Workspace, typed: str, stored: str) -> None:
    if not stored:
        raise BadUsage("text is empty, or all of it is <private>; to remove a memory, forget it")
    if stored.count(REDACTED) > typed.count(REDACTED):
        workspace.warn("the text held what looks like a secret, which was left out")
