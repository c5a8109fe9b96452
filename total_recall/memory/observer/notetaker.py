"""Works through the backlog. Each commit holds a batch's notes and takes it off the queue."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from total_recall.core.text.encoding import read_text
from total_recall.core.text.values import take_batch
from total_recall.core.workspace.home import Workspace, progress
from total_recall.core.workspace.plan import Plan
from total_recall.llm.client import Model
from total_recall.llm.ledger import Spend
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import Task
from total_recall.memory.engine.selection import Engine
from total_recall.memory.engine.turns import Turn, read_turns
from total_recall.memory.observer.backlog import Backlog
from total_recall.memory.observer.filing import Filing
from total_recall.memory.observer.model_engine import ModelEngine
from total_recall.memory.observer.remaking import note_by_words_alone
from total_recall.store.messages import Message, day_of, without_ids
from total_recall.store.notes.note import Draft

_MESSAGES_PER_COMMIT = 5000
_UNUSABLE_IN_A_ROW = 3
_DRY_RUN_CALLS = 3
_REPLY_SHARE = 0.15


class Notetaker:
    def __init__(self, workspace: Workspace, backlog: Backlog) -> None:
        self._workspace = workspace
        self._backlog = backlog
        self._model = Model(workspace, "observer")
        self._engine = Engine(workspace)
        self._filing = Filing(workspace, self._engine.likeness)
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
        if self._task.is_over_budget and not self._workspace.dry_run:
            self.stand_in()

    def estimate_instead(self) -> Spend | None:
        """What the backlog would cost, if this is a dry run and that is more than a few calls."""
        if not (self._workspace.dry_run and self._model):
            return None
        calls, *tokens = tokens_for(self._workspace, self._groups())
        return self._model.estimate(*tokens) if calls > _DRY_RUN_CALLS else None

    def can_afford(self, spend: Spend) -> bool:
        return self._model.is_affordable(spend)

    def _built_in(self) -> Iterator[int]:
        return map(self._select, _joined(self._backlog.chunks()))

    def _select(self, batch: list[Message]) -> int:
        plan = Plan()
        self._file_built_in(plan, batch)
        if not self._engine.judge.knows_meaning:
            note_by_words_alone(plan, self._workspace, batch)
        self._commit(plan, batch)
        return len(batch)

    def _file_built_in(self, plan: Plan, batch: list[Message]) -> None:
        drafted = self._engine.draft(sorted(batch, key=day_of))  # the newest day came first
        self.notes += len(self._filing.file(plan, *drafted, by_engine=True))

    def stand_in(self) -> None:
        """Give built-in notes to the messages that wait for a model. They stay queued."""
        path = self._workspace.paths.stood_in_for
        done = set(read_text(path).split())
        for batch in _joined(self._backlog.chunks(skipped=done)):
            plan = Plan()
            self._file_built_in(plan, batch)
            plan.append(path, "".join(f"{message.id}\n" for message in batch))
            self._workspace.commit(plan)

    def _with_model(self) -> Iterator[int]:
        engine = ModelEngine(self._workspace, self._model)
        for waiting in self._groups():
            outside = [turn.message for turn in waiting if turn.message.origin == "external"]
            if outside and not self._model.takes_external:
                warn_if_withheld(self._workspace, "observer", "the built-in engine observed it")
                waiting[:] = [turn for turn in waiting if turn.message.origin != "external"]
                yield self._select(outside)
            while waiting:
                with self._task.attempt() as ids:
                    room = engine.room()
                    # A strike halves the batch, which cures a cut-off reply and corners a bad one.
                    strikes = self._backlog.strikes.of(waiting[0].message.id)
                    batch = take_batch(waiting, engine.size, room >> strikes)
                    ids += (turn.message.id for turn in batch)
                    self._file_drafted(batch, *engine.draft(batch, room))
                if self._task.is_stopped:
                    return
                yield len(ids)

    def _file_drafted(self, batch: list[Turn], drafts: list[Draft], shown: list[Message]) -> None:
        """The turns before the batch are shown too, and alone give no note a second time."""
        plan, path = Plan(), self._workspace.paths.stood_in_for
        own = {one.id for turn in batch for one in (turn.message, *turn.acts)}
        if path.exists():
            self._filing.withdraw(plan, own)
            plan.edit(path, partial(without_ids, own))
        new = (draft for draft in drafts if not own.isdisjoint(draft.sources))
        messages = {message.id: message for message in shown}
        self.notes += len(self._filing.file(plan, new, messages, by_engine=False))
        self._commit(plan, [turn.message for turn in batch])

    def _groups(self) -> Iterator[list[Turn]]:
        """A prompt holds one project, and keeps input that failed before apart from the rest."""

        def apart(turn: Turn) -> tuple[int, str]:
            return self._backlog.strikes.of(turn.message.id), turn.message.project

        for chunk in self._backlog.chunks():
            turns = sorted(read_turns(self._workspace, chunk), key=apart)
            yield from [list(group) for _, group in groupby(turns, apart)]

    def _commit(self, plan: Plan, batch: Sequence[Message]) -> None:
        self._backlog.finish(plan, batch)
        self._workspace.commit(plan)
        self.observed += len(batch)


def tokens_for(workspace: Workspace, groups: Iterable[list[Turn]]) -> tuple[int, int, int]:
    """About how many calls a model would need for them, and the tokens that go in and come out."""
    engine = ModelEngine(workspace, Model(workspace, "observer"))
    sizes = [sum(map(engine.size, group)) for group in groups]
    calls = sum(-(-size // workspace.settings.observer.batch_tokens) for size in sizes)
    return calls, sum(sizes) + calls * engine.bare_prompt.tokens(), int(sum(sizes) * _REPLY_SHARE)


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
