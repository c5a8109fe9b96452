"""Has a model write the notes for a batch of messages, and checks what it wrote."""

from collections.abc import Sequence
from functools import partial

from total_recall.core import limits
from total_recall.core.text.display import clip_tokens, count_tokens, counted, one_line
from total_recall.core.text.sameness import gist
from total_recall.core.text.values import fitting, flag, number, strings
from total_recall.core.text.words import content_words, overlap
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.errors import UnusableReply
from total_recall.llm.grounding import is_grounded
from total_recall.llm.prompts import make_prompt
from total_recall.llm.replies import Reply
from total_recall.store.document import Document, Filters
from total_recall.store.messages.message import Message
from total_recall.store.notes.note import TYPES, Draft, parse_day
from total_recall.store.search.known import sharing_words

_KNOWN_SHARE = 0.15
_LABEL_TOKENS = 25
_RELATED_OVERLAP = 0.25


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
