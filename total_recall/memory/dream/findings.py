"""What a topic comes down to: sentences that code selects, or one that a model writes."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from total_recall.core.text.display import clip_tokens, count_tokens, counted
from total_recall.core.text.values import fitting
from total_recall.core.workspace.home import Workspace
from total_recall.llm.client import Model
from total_recall.llm.errors import ModelDown, OverBudget, UnusableReply
from total_recall.llm.grounding import is_grounded
from total_recall.llm.prompts import make_prompt
from total_recall.llm.replies import Reply
from total_recall.llm.routes import warn_if_withheld
from total_recall.memory.dream.topics import Topic, scope
from total_recall.store.notes.note import Note
from total_recall.store.notes.statements import copyable

_SELECTED = 2
_NOTE_TOKENS = 60
_FINDING_TOKENS = 80
_BATCH_TOKENS = 6000


class Findings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._model = Model(workspace, "dream")
        self.engine_name = "built-in engine"
        self.errors: list[str] = []

    def of(self, topics: Sequence[Topic]) -> list[str]:
        """One call for each project. Where a model gives nothing usable, sentences are selected."""
        findings: list[str] = []
        may_ask = bool(self._model)
        for _, group in groupby(topics, lambda topic: scope(topic.notes[0])):
            batch, written = list(group), {}
            try:
                written = self._ask(batch) if may_ask else {}
            except OverBudget as error:
                may_ask = False
                self._workspace.warn(f"{error}; the built-in engine summed up the topics instead")
            except (ModelDown, UnusableReply) as error:
                may_ask = False
                self.errors.append(f"{error}. The built-in engine summed up the topics instead")
            findings += [
                written.get(str(label)) or _selected(topic) for label, topic in enumerate(batch, 1)
            ]
        return findings

    def _ask(self, topics: Sequence[Topic]) -> dict[str, str]:
        external = any(note.origin == "external" for topic in topics for note in topic.notes)
        if external and not self._model.takes_external:
            warn_if_withheld(self._workspace, "dream", "the built-in engine summed it up")
            return {}
        room = min(_BATCH_TOKENS, self._model.room(make_prompt(self._workspace, "dream")))
        labelled = ((str(label), _lines(topic)) for label, topic in enumerate(topics, 1))
        shown = dict(fitting(labelled, lambda one: count_tokens(one[1]), room, skips=True))
        if not shown:
            return {}
        material = "\n\n".join(f"Topic {label}\n{lines}" for label, lines in shown.items())
        prompt = make_prompt(self._workspace, "dream", material, external=external)
        written = self._model.ask(prompt, "findings", partial(self._checked, shown))
        self.engine_name = self._model.name
        return written

    def _checked(self, shown: dict[str, str], reply: Reply) -> dict[str, str]:
        written = {}
        for finding in reply["findings"]:
            label, text = str(finding.get("topic")), finding.get("text")
            if label in shown and isinstance(text, str) and count_tokens(text) <= _FINDING_TOKENS:
                text = copyable(text)
                if is_grounded(text, shown[label]):
                    written[label] = text
        reply.held(len(written), of=len(reply["findings"]))
        if ignored := len(reply["findings"]) - len(written):
            if not written:
                raise UnusableReply("none of its findings rests on the notes")
            self._workspace.warn(f"ignored {counted(ignored, 'finding')} that failed the checks")
        return written


def _clipped(note: Note) -> str:
    return clip_tokens(copyable(note.text), _NOTE_TOKENS)


def _lines(topic: Topic) -> str:
    return "\n".join(f"- {note.said[0]} {_clipped(note)}" for note in topic.notes)


def _selected(topic: Topic) -> str:
    """The most important notes, and of equals the latest, in the order in which they were said."""
    best = sorted(topic.notes, key=lambda note: note.importance)[-_SELECTED:]
    texts = (_clipped(note) for note in topic.notes if note in best)
    return " ".join(text if text.endswith(tuple(".!?…。")) else f"{text}." for text in texts)
