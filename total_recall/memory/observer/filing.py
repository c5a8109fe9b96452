"""Makes notes of drafts, decides where each holds, and files those that are new."""

import re
from collections.abc import Container, Iterable, Mapping
from datetime import date, timedelta
from functools import cache, cached_property, partial

from total_recall.core.origin import lowest
from total_recall.core.text.display import one_line
from total_recall.core.text.keywords import keys_in
from total_recall.core.text.redact import redact
from total_recall.core.text.words import word_set, words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.memory.engine.judge import Judge, Sentence
from total_recall.memory.engine.repeats import Copies, Likeness
from total_recall.memory.observer.old_notes import archive_remade
from total_recall.store.messages import Message
from total_recall.store.notes.note import (
    ORDERS,
    Draft,
    Note,
    is_built_in,
    is_expired,
    note_id,
    session_tag,
    split_speaker,
)
from total_recall.store.notes.notebook import (
    add_to_archive,
    add_to_working_memory,
    archived_notes,
    read_entries,
    replace_entries,
    working_notes,
)
from total_recall.store.notes.succession import Change, Verdicts, find_changes
from total_recall.store.vault.tombstones import Tombstones

# With one of these, a sentence is about some thing or people that its listener is meant to know.
_POINTING = word_set("""
    the this that these those it its our we us their they them here there
    das diese dieser dieses unser unsere wir hier este esta nuestro nuestra
    ce cet cette notre nous этот эта это наш наша мы здесь
""")
# How a person works or lives, in words that are no project's own. Any other word may be.
_WAYS_OF_WORKING = """
    prefer like love hate dislike enjoy favourite favorite fan rather stand use work write read see
    short long brief concise terse detailed verbose plain simple direct clear small large formal
    informal casual polite blunt friendly explicit descriptive readable minimal early late quiet
    answer reply response explanation explain example summary question step plan review edit
    bullet point list table paragraph prose sentence heading diagram emoji jargon preamble comment
    docstring documentation commit message conventional rebase merge squash branch pull request
    tab space indent indentation semicolon quote single double trailing comma line brace snake
    camel case name variable function functional object class composition inheritance type typed
    hint annotation static strict test unit integration driven mock code style return loop
    recursion immutable async await editor terminal shell keyboard command dark light mode theme
    vim neovim emacs vscode helix zed tmux bash zsh fish git linux macos windows python typescript
    javascript rust go java ruby npm pnpm yarn bun pip uv poetry pytest unittest jest vitest ruff
    metric imperial celsius english british american german french spanish spelling language
    morning afternoon evening night weekend meeting call email remote home tea coffee walk music
"""
# "I live in Berlin" and "My name is Ana Lind" have no more.
_MOST_TRAIT_KEYWORDS = 3

# From this importance on, a fact about the user is of the kind of a name or an allergy.
_LASTING_IMPORTANCE = 8
_OUTLAST_HISTORY = ("preference", "habit", "decision", "trap")


def holds_everywhere(statement: str, project: str, user_name: str) -> bool:
    """Whether a statement about the user names nothing of the project. In doubt it does."""
    if not project:
        return True
    statement = re.sub(rf"(?i)^(?:the user|{re.escape(user_name)})\b", "I", statement)
    keys = keys_in(statement)
    if not keys.isdisjoint(keys_in(" ".join(words(project)[-2:])) - _general_keys()):
        return False
    points = not _POINTING.isdisjoint(words(re.sub(r"\bin the (?=\w+(?:ing|noon))", "", statement)))
    if Judge().label(Sentence("reacts", statement)) == "trait":
        is_for_somebody = re.search(r"\b(?:at|for|with|of) [A-Z]", statement)
        return (
            not (points or is_for_somebody) and len(keys - _general_keys()) <= _MOST_TRAIT_KEYWORDS
        )
    return not points and keys <= _general_keys()


@cache
def _general_keys() -> set[str]:
    return keys_in(_WAYS_OF_WORKING)


class Filing:
    """Files each note once. One that says the same again strengthens the note that is there."""

    def __init__(
        self, workspace: Workspace, likeness: Likeness, leaving: Container[str] = ()
    ) -> None:
        """`leaving` are the ids of notes that are on their way to the archive."""
        self._workspace = workspace
        self._likeness = likeness
        self._today = workspace.today()
        self._horizon = self._today - timedelta(days=workspace.settings.observer.history_days)
        self._user = workspace.settings.profile.primary_user_name
        self._tombstones = Tombstones(workspace)
        # Working memory, as the plans so far leave it.
        self._notes = {n.id: n for n in working_notes(workspace.paths) if n.id not in leaving}
        self._gone_by: set[str] = set()
        self._verdicts = Verdicts()

    def file(
        self,
        plan: Plan,
        drafts: Iterable[Draft],
        messages: Mapping[str, Message],
        *,
        by_engine: bool,
    ) -> list[Note]:
        """Plan to store the drafts that say something new, and return them as notes."""
        made: list[Note] = []
        unsure: list[Note] = []
        for draft in drafts:
            note = self._note(draft, [messages[id] for id in draft.sources], by_engine)
            (made if draft.is_sure else unsure).append(note)
        made += self._changing(unsure, made) if unsure else ()
        made.sort(key=lambda note: note.said)
        new, strengthened = self._sort_out(made)
        history = [note for note in new if self._is_history(note)]
        for note in history:
            del self._notes[note.id]
            self._gone_by.add(note.meaning())
        paths = self._workspace.paths
        add_to_archive(plan, paths, _lines(history))
        add_to_working_memory(plan, paths, _lines(one for one in new if one.id in self._notes))
        if strengthened:
            plan.edit(paths.observations, partial(_with_repeats, strengthened))
        return new

    def withdraw(self, plan: Plan, messages: Container[str]) -> None:
        """Plan to archive what the built-in engine made of these while they waited for a model."""
        ids = {
            note.id
            for note in self._notes.values()
            if is_built_in(note) and note.sources[-1] in messages and not note.is_pinned
        }
        for id in archive_remade(plan, self._workspace, ids):
            del self._notes[id]

    def _note(self, draft: Draft, sources: list[Message], by_engine: bool) -> Note:
        last = max(sources, key=lambda message: message.timestamp)
        said = last.timestamp.astimezone(self._workspace.zone)
        origin = lowest(message.origin for message in sources)
        is_outside = origin == "external"
        text = one_line(redact(draft.text))
        is_personal = (
            draft.personal
            and not is_outside
            and any(message.role == "user" for message in sources)
            and holds_everywhere(split_speaker(text)[1], last.project, last.speaker(self._user))
        )
        tags = {"sessions": session_tag(draft.sessions | {one.session_mark for one in sources})}
        return Note(
            id=note_id(text, draft.sources, by_engine=by_engine),
            day=said.date(),
            time=f"{said:%H:%M}",
            text=text,
            # Somebody else's words never become the user's rule or goal.
            type="fact" if is_outside and draft.type in ORDERS else draft.type,
            importance=round(min(draft.importance, 6) if is_outside else draft.importance, 1),
            about=draft.about,
            origin="user" if draft.is_the_users and not is_outside else origin,
            project=GLOBAL if is_personal else last.project,
            sources=draft.sources,
            tags=tags | ({"ttl": "never"} if is_personal and _is_lasting(draft) else {}),
        )

    def _changing(self, unsure: list[Note], made: list[Note]) -> list[Note]:
        """Those that change a note of the user's, or may."""
        places = {note.project for note in unsure}
        known = (*self._notes.values(), *made)
        own = {one.id: one for one in known if one.origin == "user" and one.project in places}
        changes = find_changes([*own.values(), *unsure], {one.id for one in unsure}) if own else {}
        changing = {change.by.id for id, change in changes.items() if id in own}
        return [note for note in unsure if note.id in changing]

    def _sort_out(self, made: list[Note]) -> tuple[list[Note], dict[str, Note]]:
        """The new notes, and the known ones that were said again. The later of two copies stays."""

        @cache  # slow in a large memory, and needed only when something is said again
        def changes() -> Mapping[str, Change]:
            return find_changes([*known, *made], verdicts=self._verdicts)

        def still_holds(copy: Note, note: Note) -> bool:
            """Saying a replaced fact again brings it back, so that is no repeat."""
            change = None if copy.said > note.said else changes().get(copy.id)
            return change is None or change.by.id in later or change.by.said > note.said

        known, archived = list(self._notes.values()), cache(self._archived)
        new: dict[str, None] = {}
        strengthened: dict[str, Note] = {}
        later: set[str] = set()
        for note in reversed(made):
            later.add(note.id)
            if note.id in self._notes or self._is_dealt_with(note, archived(note.said[0])):
                continue
            copies = (self._notes[id] for id in self._copies.of(note) if id in self._notes)
            if copy := next(
                (one for one in copies if one.id in new or still_holds(one, note)), None
            ):
                if copy.id not in new:
                    strengthened[copy.id] = self._notes[copy.id] = copy.strengthened_by(note)
                    continue
                if note.importance <= copy.importance:
                    self._notes[copy.id] = copy.strengthened_by(note)
                    continue
                note = note.strengthened_by(copy)  # it is the better wording
                del new[copy.id], self._notes[copy.id]
            new[note.id], self._notes[note.id] = None, note
            self._copies.add(note)
        return sorted((self._notes[id] for id in reversed(new)), key=lambda n: n.said), strengthened

    @cached_property
    def _copies(self) -> Copies:
        return Copies(self._likeness, self._notes.values())

    def _is_dealt_with(self, note: Note, archived: set[str]) -> bool:
        is_old_news = note.meaning() in self._gone_by or note.meaning() in archived
        return (
            note.id in archived
            or (is_old_news and self._is_history(note))
            or self._tombstones.blocks(split_speaker(note.text)[1])
        )

    def _archived(self, day: date) -> set[str]:
        """The ids and the meanings of a day's notes."""
        notes = archived_notes(self._workspace.paths.archived_notes(day))
        return {mark for note in notes for mark in (note.id, note.meaning())}

    def _is_history(self, note: Note) -> bool:
        if (note.last_day or date.max) >= self._horizon or note.is_protected(self._today):
            return False
        is_lasting = note.type in _OUTLAST_HISTORY or len(note.sessions) > 1
        # `dream` copies a preference to the persona before it archives it.
        return not is_lasting or (is_expired(note, self._today) and note.type != "preference")


def _lines(notes: Iterable[Note]) -> list[tuple[date, str]]:
    return [(note.said[0], note.line()) for note in notes]


def _with_repeats(repeated: Mapping[str, Note], text: str) -> str:
    """Only the tags change, and only of a line that is ours."""
    entries = (one for one in read_entries(text) if one.note.id in repeated and one.is_managed)
    changed = {}
    for entry in entries:
        if (note := entry.note.strengthened_by(repeated[entry.note.id])) != entry.note:
            changed[entry.start] = entry, [note.line(), *entry.lines[1:]]
    return replace_entries(text, changed) if changed else text


def _is_lasting(draft: Draft) -> bool:
    return draft.type == "fact" and draft.importance >= _LASTING_IMPORTANCE and not draft.about
