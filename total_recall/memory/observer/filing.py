"""Makes notes of drafts, decides where each holds, and files those that are new."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import cache, cached_property

from total_recall.core.origin import lowest
from total_recall.core.text.display import digest, one_line
from total_recall.core.text.keywords import keys_in
from total_recall.core.text.redact import redact
from total_recall.core.text.words import word_set, words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.projects import GLOBAL
from total_recall.memory.engine.reading import read
from total_recall.store.messages import Message
from total_recall.store.notes.note import ORDERS, Draft, Note, is_expired, split_speaker
from total_recall.store.notes.notebook import (
    add_to_archive,
    add_to_working_memory,
    archived_notes,
    working_notes,
)
from total_recall.store.notes.succession import find_replaced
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
# So many of the notes that this run has filed may show that an earlier one was replaced.
_LATEST_FILED = 1000


def holds_everywhere(statement: str, project: str, user_name: str) -> bool:
    """Whether a statement about the user names nothing of the project. In doubt it does."""
    if not project:
        return True
    statement = re.sub(rf"(?i)^(?:the user|{re.escape(user_name)})\b", "I", statement)
    keys = keys_in(statement)
    if not keys.isdisjoint(keys_in(" ".join(words(project)[-2:])) - _general_keys()):
        return False
    points = not _POINTING.isdisjoint(words(re.sub(r"\bin the (?=\w+(?:ing|noon))", "", statement)))
    cues = read(statement).cues
    if "trait" in cues or {"vital", "naming"} <= cues:  # or the name of one of their family
        is_for_somebody = re.search(r"\b(?:at|for|with|of) [A-Z]", statement)
        return (
            not (points or is_for_somebody) and len(keys - _general_keys()) <= _MOST_TRAIT_KEYWORDS
        )
    return not points and keys <= _general_keys()


@cache
def _general_keys() -> set[str]:
    return keys_in(_WAYS_OF_WORKING)


class Filing:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._today = workspace.today()
        self._horizon = self._today - timedelta(days=workspace.settings.observer.history_days)
        self._user = workspace.settings.profile.primary_user_name
        self._tombstones = Tombstones(workspace)
        self._known = working_notes(workspace.paths)
        self._working_ids = {note.id for note in self._known}
        # The notes that this run has filed: the latest whole, and of the others only the meaning.
        self._filed: deque[tuple[str, Note]] = deque()
        self._earlier_meanings: set[str] = set()

    def file(
        self, plan: Plan, drafts: Iterable[Draft], messages: Mapping[str, Message]
    ) -> list[Note]:
        """Plan to store the drafts that say something new, and return them as notes."""
        made = [self._note(draft, [messages[id] for id in draft.sources]) for draft in drafts]
        made.sort(key=lambda pair: pair[1].said)
        new = self._new_among(made)
        history = {note.id for day, note in new if self._is_history(day, note)}
        self._working_ids.update(note.id for _, note in new if note.id not in history)
        paths = self._workspace.paths
        add_to_archive(plan, paths, [(day, note.line()) for day, note in new if note.id in history])
        add_to_working_memory(
            plan, paths, [(day, note.line()) for day, note in new if note.id not in history]
        )
        return [note for _, note in new]

    def _note(self, draft: Draft, sources: list[Message]) -> tuple[date, Note]:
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
        return said.date(), Note(
            id=f"o-{digest(text, *draft.sources)}",
            day=said.date(),
            time=f"{said:%H:%M}",
            text=text,
            # Somebody else's words never become the user's rule or goal.
            type="fact" if is_outside and draft.type in ORDERS else draft.type,
            importance=round(min(draft.importance, 6) if is_outside else draft.importance, 1),
            about=draft.about,
            origin=origin,
            project=GLOBAL if is_personal else last.project,
            sources=draft.sources,
            tags={"ttl": "never"} if is_personal and _is_lasting(draft) else {},
        )

    def _new_among(self, made: list[tuple[date, Note]]) -> list[tuple[date, Note]]:
        """Of two copies in a batch, the later one is kept."""

        @cache  # slow in a large memory, and needed only when something is said again
        def replaced() -> Mapping[str, Note]:
            notes = [*self._known, *(note for _, note in (*self._filed, *made))]
            return find_replaced(notes, or_in_doubt=True)

        def repeats(note: Note, copy: Note) -> bool:
            """Saying a replaced fact again brings it back, so that is no repeat."""
            successor = None if copy.said > note.said else replaced().get(copy.id)
            return successor is None or successor.id in later or successor.said > note.said

        archived_ids, filed = cache(self._archived_ids), _by_meaning(self._filed)
        new: dict[str, tuple[date, Note]] = {}
        later: set[str] = set()
        for day, note in reversed(made):
            meaning = note.meaning()
            copies = (*self._copies.get(meaning, ()), *filed.get(meaning, ()))
            is_repeat = meaning in self._earlier_meanings or any(repeats(note, c) for c in copies)
            is_filed = note.id in self._working_ids or note.id in archived_ids(day)
            is_rejected = self._tombstones.blocks(split_speaker(note.text)[1])
            if not (meaning in new or is_repeat or is_rejected or is_filed):
                new[meaning] = day, note
            later.add(note.id)
        self._filed += ((meaning, note) for meaning, (_, note) in reversed(new.items()))
        while len(self._filed) > _LATEST_FILED:
            self._earlier_meanings.add(self._filed.popleft()[0])
        return list(reversed(new.values()))

    def _archived_ids(self, day: date) -> set[str]:
        path = self._workspace.paths.archived_notes(day)
        return {note.id for note in archived_notes(path)}

    @cached_property
    def _copies(self) -> dict[str, list[Note]]:
        return _by_meaning((note.meaning(), note) for note in self._known)

    def _is_history(self, day: date, note: Note) -> bool:
        if day >= self._horizon or note.type == "preference" or note.is_protected(self._today):
            return False
        return note.type != "habit" or is_expired(note, self._today)


def _by_meaning(notes: Iterable[tuple[str, Note]]) -> dict[str, list[Note]]:
    copies = defaultdict(list)
    for meaning, note in notes:
        copies[meaning].append(note)
    return copies


def _is_lasting(draft: Draft) -> bool:
    return draft.type == "fact" and draft.importance >= _LASTING_IMPORTANCE and not draft.about
