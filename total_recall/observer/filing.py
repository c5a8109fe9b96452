"""Makes notes of drafts, and files those that are new."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cached_property

from total_recall.observations import store
from total_recall.observations.draft import Draft
from total_recall.observations.note import Note, split_speaker
from total_recall.observations.succession import find_replaced
from total_recall.observations.worth import is_expired
from total_recall.sessions.message import Message
from total_recall.sessions.origin import lowest
from total_recall.text.display import digest, one_line
from total_recall.text.redact import redact
from total_recall.vault.tombstones import Tombstones
from total_recall.workspace.home import Workspace
from total_recall.workspace.plan import Plan
from total_recall.workspace.projects import GLOBAL

# From this importance on, a fact about the user is of the kind of a name or an allergy.
_LASTING_IMPORTANCE = 8


class Filing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._today = workspace.today()
        self._horizon = self._today - timedelta(days=workspace.settings.observer.history_days)
        self._tombstones = Tombstones(workspace)
        self._archive_days_read: set[date] = set()
        self._known = store.working_notes(workspace.paths)
        self._ids = {note.id for note in self._known}
        self._filed_meanings: set[str] = set()

    def file(
        self, plan: Plan, drafts: Iterable[Draft], messages: Mapping[str, Message]
    ) -> list[Note]:
        """Plan to store the drafts that say something new, and return them as notes."""
        made = [self._note(draft, [messages[id] for id in draft.sources]) for draft in drafts]
        made.sort(key=lambda pair: pair[1].said)
        # Of two copies the later one is kept, as it is when they come in separate batches.
        new = [(day, note) for day, note in reversed(made) if self._is_new(day, note)][::-1]
        history = {note.id for day, note in new if self._is_history(day, note)}
        paths = self._workspace.paths
        store.add_to_archive(
            plan, paths, [(day, note.line()) for day, note in new if note.id in history]
        )
        store.add_to_working_memory(
            plan, paths, [(day, note.line()) for day, note in new if note.id not in history]
        )
        return [note for _, note in new]

    def _note(self, draft: Draft, sources: list[Message]) -> tuple[date, Note]:
        last = max(sources, key=lambda message: message.timestamp)
        said = last.timestamp.astimezone(self._workspace.zone)
        origin = lowest(message.origin for message in sources)
        is_outside = origin == "external"
        is_personal = (
            draft.personal and not is_outside and any(message.role == "user" for message in sources)
        )
        text = one_line(redact(draft.text))
        return said.date(), Note(
            id=f"o-{digest(text, *draft.sources)}",
            day=said.date(),
            time=f"{said:%H:%M}",
            text=text,
            # Somebody else's words never become the user's rule or goal.
            type="fact"
            if is_outside and draft.type in ("rule", "goal", "preference")
            else draft.type,
            importance=round(min(draft.importance, 6) if is_outside else draft.importance, 1),
            about=draft.about,
            origin=origin,
            project=GLOBAL if is_personal else last.project,
            sources=draft.sources,
            tags={"ttl": "never"} if is_personal and _is_lasting(draft) else {},
        )

    def _is_new(self, day: date, note: Note) -> bool:
        if day not in self._archive_days_read:
            self._archive_days_read.add(day)
            archived = store.archived_notes(store.archive_file(self._workspace.paths, day))
            self._ids.update(old.id for old in archived)
        meaning = note.meaning()
        is_rejected = self._tombstones.blocks(split_speaker(note.text)[1])
        if note.id in self._ids or is_rejected or self._is_repeat(meaning):
            return False
        self._filed_meanings.add(meaning)
        self._ids.add(note.id)
        return True

    def _is_repeat(self, meaning: str) -> bool:
        # Saying a replaced fact again brings it back, so that is no repeat.
        copies = self._known_ids_by_meaning.get(meaning, ())
        return meaning in self._filed_meanings or any(id not in self._replaced for id in copies)

    @cached_property
    def _known_ids_by_meaning(self) -> Mapping[str, list[str]]:
        ids = defaultdict(list)
        for note in self._known:
            ids[note.meaning()].append(note.id)
        return ids

    @cached_property
    def _replaced(self) -> Mapping[str, Note]:
        """Slow in a large memory, and needed only when something is said again."""
        return find_replaced(self._known, or_in_doubt=True)

    def _is_history(self, day: date, note: Note) -> bool:
        if day >= self._horizon or note.type == "preference" or note.is_protected(self._today):
            return False
        return note.type != "habit" or is_expired(note, self._today)


def _is_lasting(draft: Draft) -> bool:
    return draft.type == "fact" and draft.importance >= _LASTING_IMPORTANCE and not draft.about
