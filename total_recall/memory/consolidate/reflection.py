"""One run of the reflector: the built-in rules, then what a model proposes, then the commit."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

from total_recall.core import limits
from total_recall.core.clock import stamp
from total_recall.core.text.contradictions import replaces
from total_recall.core.text.display import clip_tokens, count_tokens, counted, digest, one_line
from total_recall.core.text.redact import redact, storable_lines
from total_recall.core.text.values import strings, take_batch
from total_recall.core.text.words import NEGATIONS, content_words, overlap, words
from total_recall.core.workspace.home import Report, Workspace
from total_recall.core.workspace.plan import Plan
from total_recall.core.workspace.records import Record, read_json
from total_recall.llm.client import Model
from total_recall.llm.grounding import is_grounded, numbers
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.routes import warn_if_withheld
from total_recall.llm.tasks import Strikes, Task, UnusableReply
from total_recall.memory.consolidate.rules import (
    Consolidation,
    archive_least_worth,
    merge_copies,
    supersede_changed,
)
from total_recall.store.notes.note import split_speaker
from total_recall.store.notes.notebook import Entry

_BATCH_TOKENS = 6000
_NOTE_TOKENS = 150
_LABEL_TOKENS = 15
# A note that replaces another shares this much of its words.
_SHARED_WORDS = 0.25
_SHARED_WITH_A_GOAL = 0.5

# Well below the threshold, so that the next few notes do not start another reflection.
_TARGET_SHARE = 0.6
# A model is asked again once this share of the notes is new to it.
_LEAST_NEW_SHARE = 0.1
# After a backfill, a model reviews only this many thresholds' worth of the best notes.
_MOST_REVIEWED = 2


class Proposals:
    def __init__(self, workspace: Workspace, model: Model, consolidation: Consolidation) -> None:
        self._workspace = workspace
        self._model = model
        self._consolidation = consolidation

    def batches(self, entries: Sequence[Entry]) -> Iterator[list[Entry]]:
        if not self._model.takes_external and any(map(_is_external, entries)):
            warn_if_withheld(self._workspace, "reflector", "the built-in rules consolidate it")
            entries = [entry for entry in entries if not _is_external(entry)]
        ordered = sorted(entries, key=lambda entry: (entry.note.project, entry.note.said))
        for _, project in groupby(ordered, lambda entry: entry.note.project):
            waiting = list(project)
            while len(waiting) > 1:
                bare = make_prompt(self._workspace, "reflector")
                yield take_batch(waiting, _size, min(_BATCH_TOKENS, self._model.room(bare)))

    def apply(self, batch: Sequence[Entry]) -> None:
        labelled = {str(label): entry for label, entry in enumerate(batch, 1)}
        material = "\n".join(self._line(label, entry) for label, entry in labelled.items())
        external = any(map(_is_external, batch))
        prompt = make_prompt(self._workspace, "reflector", material, external=external)
        self._model.ask(prompt, "operations", partial(self._apply_all, labelled))

    def _line(self, label: str, entry: Entry) -> str:
        note = entry.note
        keep = ", keep" if self._consolidation.is_kept(entry) else ""
        text = one_line(clip_tokens(note.text, _NOTE_TOKENS))
        return (
            f"[{label}] {note.day or ''} ({note.type}, importance {note.importance:g}{keep}) {text}"
        )

    def _apply_all(self, labelled: dict[str, Entry], reply: Reply) -> None:
        made = [self._apply(operation, labelled) for operation in reply["operations"]]
        reply.held(sum(made), of=len(made))
        if made and not any(made):
            raise UnusableReply("none of its operations passed the checks")
        if not all(made):
            self._workspace.warn(
                f"ignored {counted(made.count(False), 'operation')} that did not pass the checks"
            )

    def _apply(self, operation: Record, labelled: dict[str, Entry]) -> bool:
        labels = [
            *strings(operation.get("ids") or operation.get("id")),
            *strings(operation.get("by")),
        ]
        if not labels or not all(label in labelled for label in labels):
            return False
        entries = [labelled[label] for label in labels]
        match operation.get("op"), operation.get("text"), entries:
            case "archive", _, _:
                archived = [entry for entry in entries if self._consolidation.archive(entry)]
                return bool(archived)
            case "merge", str(text), _ if len(set(labels)) == len(labels) and _is_faithful(
                text, entries
            ):
                return self._consolidation.merge(entries, one_line(redact(text)))
            case "supersede", _, [old, new] if self._share_a_subject(old, new):
                return self._consolidation.supersede(old, new)
        return False

    def _share_a_subject(self, old: Entry, new: Entry) -> bool:
        before, after = (split_speaker(entry.note.text)[1] for entry in (old, new))
        is_kept = self._consolidation.is_kept(old)
        if is_kept and old.note.type != "goal":  # a model's word is not enough to drop a rule
            return replaces(after, before, or_in_doubt=True)
        subject = content_words(before) - content_words(
            self._workspace.settings.profile.primary_user_name
        )
        least = _SHARED_WITH_A_GOAL if is_kept else _SHARED_WORDS
        return overlap(subject, content_words(after)) >= least


def _is_faithful(text: str, entries: Sequence[Entry]) -> bool:
    """A merged note invents nothing, loses no number and reflects each of its parts."""
    parts = " ".join(entry.note.text for entry in entries)
    if NEGATIONS & set(words(parts)):
        return False  # words alone cannot show that a merge has kept what was denied
    said = content_words(text) - numbers(text)
    covers_each = all(said & content_words(entry.note.text) for entry in entries)
    return (
        covers_each
        and len(text) <= len(parts)
        and is_grounded(text, parts)
        and numbers(parts) <= numbers(text)
    )


def _is_external(entry: Entry) -> bool:
    return entry.note.origin == "external"


def _size(entry: Entry) -> int:
    return min(count_tokens(entry.note.text), _NOTE_TOKENS) + _LABEL_TOKENS


class Reflection:
    def __init__(self, workspace: Workspace, text: str, state_file: Path) -> None:
        self._workspace = workspace
        self._text = text
        self._state_file = state_file
        state = read_json(state_file)
        self._reviewed, self._failed_on = set(state.get("reviewed", [])), state.get("failed_on")
        self._threshold = workspace.settings.reflector.word_threshold
        self._consolidation = Consolidation(text, workspace.today())
        self._model = Model(workspace, "reflector")
        self._plan = Plan(undo_label=f"reflection of {stamp(workspace.now())}")
        self._errors: list[str] = []

    def run(self, *, review_all: bool) -> Report:
        consolidation, today = self._consolidation, self._workspace.today()
        before = consolidation.words
        supersede_changed(consolidation)
        merge_copies(consolidation)
        # A model that has failed is not asked again before tomorrow.
        if self._model and (review_all or self._failed_on != str(today)):
            archive_least_worth(consolidation, self._threshold * _MOST_REVIEWED, today)
            self._review(review_all)
            self._failed_on = str(today) if self._errors else None
        if before >= self._threshold:
            archive_least_worth(consolidation, int(self._threshold * _TARGET_SHARE), today)
        self._commit()
        counts = consolidation.counts
        text = (
            f"Merged {counts['merged']:,}, superseded {counts['superseded']:,} and "
            f"archived {counts['archived']:,} notes: "
            f"from {before:,} words to {consolidation.words:,} ({self._model.name})."
        )
        return Report(text, counts | {"words": consolidation.words}, self._errors)

    def _review(self, review_all: bool) -> None:
        strikes = Strikes(self._workspace, "reflector", "--force")
        # The built-in rules alone deal with notes that keep drawing unusable replies.
        aside = set() if review_all else strikes.set_aside()
        entries = [entry for entry in self._consolidation.untouched() if entry.note.id not in aside]
        if review_all:
            strikes.clear(plan := Plan(), strikes.set_aside())
            self._workspace.commit(plan)
        new = sum(entry.note.id not in self._reviewed for entry in entries)
        if not review_all and new <= _LEAST_NEW_SHARE * len(entries):
            return
        proposals = Proposals(self._workspace, self._model, self._consolidation)
        task = Task(self._workspace, strikes, "only the built-in rules consolidated its notes")
        batches = proposals.batches(entries)
        while not task.is_stopped:
            with task.attempt() as ids:
                if (batch := next(batches, None)) is None:
                    self._reviewed = {entry.note.id for entry in entries}
                    break
                ids += (entry.note.id for entry in batch)
                proposals.apply(batch)
        self._errors += task.errors

    def _commit(self) -> None:
        workspace, plan = self._workspace, self._plan
        self._consolidation.add_to(plan, workspace.paths)
        changed = workspace.paths.observations in plan.changes
        if changed and not workspace.dry_run:
            self._back_up()
        state = {
            "settled": None if changed else digest(self._text, str(workspace.today())),
            "words_left": self._consolidation.words,
            "reviewed": sorted(self._reviewed),
            "failed_on": self._failed_on,
        }
        plan.write_json(self._state_file, state)
        workspace.commit(plan)

    def _back_up(self) -> None:
        """In a plan of its own, so that `undo` leaves it be."""
        folder = self._workspace.paths.memory / "observation-backups"
        plan = Plan()
        for old in sorted(folder.glob("observations-*.md"))[: 1 - limits.KEPT_BACKUPS]:
            plan.delete(old)
        backup = folder / f"observations-{self._workspace.now():%Y%m%d-%H%M%S}.md"
        plan.write(backup, storable_lines(self._text))
        self._workspace.commit(plan)
