"""Works through the backlog. Each commit holds a batch's notes and takes it off the queue."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from total_recall.core import limits
from total_recall.core.text.display import counted
from total_recall.core.text.values import fitting, take_batch
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.progress import progress
from total_recall.llm.calls import Spend
from total_recall.llm.client import Model
from total_recall.llm.errors import ModelDown, OverBudget, UnusableReply
from total_recall.llm.routes import warn_if_withheld
from total_recall.memory.observer.backlog import Backlog
from total_recall.memory.observer.filing import Filing
from total_recall.memory.observer.model_engine import ModelEngine
from total_recall.store.messages.archive import day_of
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import Draft

_MESSAGES_PER_COMMIT = 5000
# After this many unusable replies in a row, the fault is the model's and not the input's.
_UNUSABLE_IN_A_ROW = 3
_DRY_RUN_CALLS = 3
_REPLY_SHARE = 0.15


class Notetaker:
    def __init__(self, workspace: Workspace, backlog: Backlog) -> None:
        self._workspace = workspace
        self._backlog = backlog
        self._model = Model(workspace, "observer")
        self._filing = Filing(workspace)
        self.observed = 0
        self.notes = 0
        self.errors: list[str] = []

    @property
    def engine_name(self) -> str:
        return self._model.name

    def work(self, between_batches: Callable[[], object]) -> None:
        with progress("Observing", self._backlog.size) as advance:
            try:
                for done in self._with_model() if self._model else self._built_in():
                    advance(done)
                    if self.observed < self._backlog.size and not self._workspace.dry_run:
                        between_batches()
            except OverBudget as error:
                self._workspace.warn(str(error))
            except ModelDown as error:
                self.errors.append(f"{error}. The messages stay queued")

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
        unusable = 0
        for waiting in self._groups():
            outside = [message for message in waiting if message.origin == "external"]
            if outside and not self._model.takes_external:
                warn_if_withheld(self._workspace, "observer", "the built-in engine observed it")
                waiting[:] = [message for message in waiting if message.origin != "external"]
                yield self._select(outside)
            while waiting and unusable < _UNUSABLE_IN_A_ROW:
                room = engine.room()
                # A strike halves the batch, which cures a cut-off reply and corners a bad message.
                batch = take_batch(
                    waiting, engine.size, room >> self._backlog.strikes.of(waiting[0].id)
                )
                shown = self._with_turns_before(batch, room, engine)
                try:
                    drafts = engine.draft(shown, room)
                except UnusableReply as error:
                    unusable += 1
                    self._strike(batch, error)
                else:
                    unusable = 0
                    self._commit(batch, shown, drafts)
                yield len(batch)
            if unusable == _UNUSABLE_IN_A_ROW:
                return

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

    def _strike(self, batch: Sequence[Message], error: UnusableReply) -> None:
        plan = Plan()
        self._backlog.strikes.add(plan, (message.id for message in batch))
        self._workspace.commit(plan)
        is_last = self._backlog.strikes.of(batch[0].id) >= limits.STRIKES
        fate = "set aside; `observer --retry` tries again" if is_last else "left queued"
        self.errors.append(f"{error}. {counted(len(batch), 'message')} {fate}")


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
