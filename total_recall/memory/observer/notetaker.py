"""Works through the backlog. Each commit holds a batch's notes and takes it off the queue."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from total_recall.core import limits
from total_recall.core.text.display import clip_tokens, count_tokens, counted, one_line
from total_recall.core.text.values import fitting, flag, number, strings, take_batch
from total_recall.core.text.words import content_words, gist, overlap
from total_recall.core.workspace.home import Workspace, progress
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.grounding import is_grounded
from total_recall.llm.ledger import Spend
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import Task, UnusableReply
from total_recall.memory.observer.backlog import Backlog
from total_recall.memory.observer.filing import Filing
from total_recall.store.document import Document, Filters
from total_recall.store.messages import Message, day_of
from total_recall.store.notes.note import TYPES, Draft, parse_day
from total_recall.store.search.matching import sharing_words

_KNOWN_SHARE = 0.15
_LABEL_TOKENS = 25
_RELATED_OVERLAP = 0.25

_MESSAGES_PER_COMMIT = 5000
_UNUSABLE_IN_A_ROW = 3
_DRY_RUN_CALLS = 3
_REPLY_SHARE = 0.15


class ModelEngine:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self._workspace = workspace
        self._model = model
        self._settings = workspace.settings.observer
        self.bare_prompt = make_prompt(workspace, "observer")

    def room(self) -> int:
        """Tokens of conversation for the next call."""
        return min(
            self._settings.batch_tokens,
            int(self._model.room(self.bare_prompt) * (1 - _KNOWN_SHARE)),
        )

    def size(self, message: Message) -> int:
        return min(count_tokens(message.text), self._settings.message_tokens) + _LABEL_TOKENS

    def draft(self, batch: Sequence[Message], room: int) -> list[Draft]:
        longest = min(self._settings.message_tokens, room - _LABEL_TOKENS)
        lines = [self._line(label, message, longest) for label, message in enumerate(batch, 1)]
        notes = Filters(kinds=["observation"], project=batch[0].project)
        known = sharing_words(self._workspace, [line.partition("): ")[2] for line in lines], notes)
        related = _related(known, " ".join(lines), int(room * _KNOWN_SHARE))
        material = [
            *(["Already known:", *(f"- {text}" for text in related), ""] if related else []),
            "Conversation:",
        ]
        for position, line in enumerate(lines):
            if position and batch[position].session != batch[position - 1].session:
                material.append("\nAnother conversation:")
            material.append(line)
        external = any(message.origin == "external" for message in batch)
        prompt = make_prompt(self._workspace, "observer", "\n".join(material), external=external)
        return self._model.ask(prompt, "notes", partial(self._check, batch, lines, related))

    def _line(self, label: int, message: Message, tokens: int) -> str:
        said = message.timestamp.astimezone(self._workspace.zone)
        speaker = one_line(message.speaker(self._workspace.settings.profile.primary_user_name))
        role = "somebody else" if message.origin == "external" else message.role
        text = one_line(clip_tokens(message.text, tokens))
        return f"[{label}] {said:%A %Y-%m-%d %H:%M}, {speaker} ({role}): {text}"

    def _check(
        self, batch: Sequence[Message], lines: list[str], related: list[str], reply: Reply
    ) -> list[Draft]:
        restated = set(map(gist, related))
        items = [item for item in reply["notes"] if gist(str(item.get("text"))) not in restated]
        drafts = [draft for item in items if (draft := _draft(item, batch, lines, related))]
        reply.held(len(drafts), of=len(items))
        if items and not drafts:
            raise UnusableReply("none of its notes rests on the messages that it cites")
        if len(drafts) < len(items):
            dropped = counted(len(items) - len(drafts), "note")
            self._workspace.warn(f"dropped {dropped} that the cited messages do not support")
        return drafts


def _draft(
    item: Record, batch: Sequence[Message], lines: list[str], related: list[str]
) -> Draft | None:
    text = item.get("text")
    positions = {str(label): label - 1 for label in range(1, len(batch) + 1)}
    cited = [positions.get(label.strip("[]"), -1) for label in strings(item.get("sources"))]
    if (
        not isinstance(text, str)
        or len(text) > limits.MODEL_NOTE_CHARACTERS
        or not cited
        or -1 in cited
    ):
        return None
    # Without the speaker's label, which would make any claim about them look supported.
    speakers = " ".join(lines[position].partition("): ")[0] for position in cited)
    claim = " ".join(
        word for word in text.split() if not content_words(word) & content_words(speakers)
    )
    evidence = "\n\n".join(lines[position].partition("): ")[2] for position in cited)
    if not is_grounded(claim, evidence, " ".join([*lines, *related])):
        return None
    kind = str(item.get("type")).lower()
    return Draft(
        text=text,
        type=kind if kind in TYPES else "fact",
        importance=number(item.get("importance"), 0, 10, 5),
        sources=tuple(dict.fromkeys(batch[position].id for position in sorted(cited))),
        about=parse_day(str(item.get("date"))),
        personal=flag(item.get("personal")),
    )


def _related(known: Sequence[Document], conversation: str, tokens: int) -> list[str]:
    """The known notes that the conversation is most likely to restate or to change."""
    said, texts = (
        content_words(conversation),
        (one.text for one in known if one.origin != "external"),
    )
    scored = sorted({(overlap(content_words(text), said), text) for text in texts}, reverse=True)
    related = (text for score, text in scored if score > _RELATED_OVERLAP)
    return fitting(related, lambda text: count_tokens(text) + 1, tokens)


class Notetaker:
    def __init__(self, workspace: Workspace, backlog: Backlog) -> None:
        self._workspace = workspace
        self._backlog = backlog
        self._model = Model(workspace, "observer")
        self._filing = Filing(workspace)
        self.observed = 0
        self.notes = 0
        self._task = Task(
            workspace, backlog.strikes, "the messages stay queued", patience=_UNUSABLE_IN_A_ROW
        )
        self.errors = self._task.errors

    @property
    def engine_name(self) -> str:
        return self._model.name

    def work(self, between_batches: Callable[[], object]) -> None:
        with progress("Observing", self._backlog.size) as advance:
            for done in self._with_model() if self._model else self._built_in():
                advance(done)
                if self.observed < self._backlog.size and not self._workspace.dry_run:
                    between_batches()

    def estimate_instead(self) -> Spend | None:
        """What the backlog would cost, if this is a dry run and that is more than a few calls."""
        if not (self._workspace.dry_run and self._model):
            return None
        engine = ModelEngine(self._workspace, self._model)
        room = self._workspace.settings.observer.batch_tokens
        sizes = [sum(map(engine.size, group)) for group in self._groups()]
        calls = sum(-(-size // room) for size in sizes)
        if calls <= _DRY_RUN_CALLS:
            return None
        return self._model.estimate(
            sum(sizes) + calls * engine.bare_prompt.tokens(), int(sum(sizes) * _REPLY_SHARE)
        )

    def _built_in(self) -> Iterator[int]:
        return map(self._select, _joined(self._backlog.chunks()))

    def _select(self, batch: list[Message]) -> int:
        from total_recall.memory.engine import select

        user_name = self._workspace.settings.profile.primary_user_name
        batch = sorted(batch, key=day_of)  # the backlog gives the newest day first
        shown = [*self._backlog.turns_before(batch), *batch]
        self._commit(batch, shown, select(shown, user_name, self._workspace.zone))
        return len(batch)

    def _with_model(self) -> Iterator[int]:
        engine = ModelEngine(self._workspace, self._model)
        for waiting in self._groups():
            outside = [message for message in waiting if message.origin == "external"]
            if outside and not self._model.takes_external:
                warn_if_withheld(self._workspace, "observer", "the built-in engine observed it")
                waiting[:] = [message for message in waiting if message.origin != "external"]
                yield self._select(outside)
            while waiting:
                with self._task.attempt() as ids:
                    room = engine.room()
                    # A strike halves the batch, which cures a cut-off reply and corners a bad one.
                    strikes = self._backlog.strikes.of(waiting[0].id)
                    batch = take_batch(waiting, engine.size, room >> strikes)
                    ids += (message.id for message in batch)
                    shown = self._with_turns_before(batch, room, engine)
                    self._commit(batch, shown, engine.draft(shown, room))
                if self._task.is_stopped:
                    return
                yield len(ids)

    def _groups(self) -> Iterator[list[Message]]:
        """A prompt holds one project, and keeps input that failed before apart from the rest."""

        def apart(message: Message) -> tuple[int, str]:
            return self._backlog.strikes.of(message.id), message.project

        for chunk in self._backlog.chunks():
            chunk = sorted(chunk, key=lambda message: (apart(message), message.session))
            yield from [list(group) for _, group in groupby(chunk, apart)]

    def _with_turns_before(
        self, batch: list[Message], room: int, engine: ModelEngine
    ) -> list[Message]:
        """A "yes" means nothing without them. They get what room the batch leaves."""
        turns = (
            one for one in self._backlog.turns_before(batch) if one.project == batch[0].project
        )
        before = fitting(turns, engine.size, room - sum(map(engine.size, batch)))
        return sorted([*before, *batch], key=lambda message: message.session)

    def _commit(
        self, batch: Sequence[Message], shown: Sequence[Message], drafts: Iterable[Draft]
    ) -> None:
        """`shown` is the batch with earlier turns, which alone give no note a second time."""
        plan, own = Plan(), {message.id for message in batch}
        new = (draft for draft in drafts if not own.isdisjoint(draft.sources))
        notes = self._filing.file(plan, new, {message.id: message for message in shown})
        self._backlog.finish(plan, batch)
        self._workspace.commit(plan)
        self.observed += len(batch)
        self.notes += len(notes)


def _joined(chunks: Iterable[list[Message]]) -> Iterator[list[Message]]:
    """Many quiet days share one commit."""
    batch: list[Message] = []
    for chunk in chunks:
        batch += chunk
        if len(batch) >= _MESSAGES_PER_COMMIT:
            yield batch
            batch = []
    if batch:
        yield batch
