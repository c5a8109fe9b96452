"""Has a model propose operations, and makes those that pass the checks."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from total_recall.core.text.contradictions import replaces
from total_recall.core.text.display import clip_tokens, count_tokens, counted, one_line
from total_recall.core.text.redact import redact
from total_recall.core.text.values import strings, take_batch
from total_recall.core.text.words import NEGATIONS, content_words, overlap, words
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.errors import UnusableReply
from total_recall.llm.grounding import is_grounded, numbers
from total_recall.llm.prompts import make_prompt
from total_recall.llm.replies import Reply
from total_recall.llm.routes import warn_if_withheld
from total_recall.memory.reflector.consolidation import Consolidation
from total_recall.store.notes.note import split_speaker
from total_recall.store.notes.notebook import Entry

_BATCH_TOKENS = 6000
_NOTE_TOKENS = 150
_LABEL_TOKENS = 15
# A note that replaces another shares this much of its words.
_SHARED_WORDS = 0.25
_SHARED_WITH_A_GOAL = 0.5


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
