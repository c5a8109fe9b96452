"""Has a language model draft the notes of a batch, and checks each against what it cites."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text.display import clip_tokens, count_tokens, counted, one_line
from total_recall.core.text.values import fitting, flag, number, strings
from total_recall.core.text.words import content_words, gist, overlap
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.records import Record
from total_recall.llm.client import Model
from total_recall.llm.grounding import objection
from total_recall.llm.prompts import Reply, make_prompt
from total_recall.llm.tasks import UnusableReply
from total_recall.memory.engine.judge import Judge, Sentence
from total_recall.memory.engine.turns import Turn
from total_recall.store.actions import has_failed, only_looked
from total_recall.store.document import Filters
from total_recall.store.messages import Message
from total_recall.store.notes.note import TYPES, Draft, parse_day
from total_recall.store.search.matching import sharing_words

_KNOWN_SHARE = 0.15
_LABEL_TOKENS, _DAY_TOKENS = 25, 8
_RELATED_OVERLAP = 0.25
# The last so many between two turns, with more room for an error than for a command that worked.
_ACTS = 8
_ACT_TOKENS, _FAILURE_TOKENS = 40, 120
_ACT_LABEL_TOKENS = 6
_SHOWN_ACTS = {"command": "", "edit": "edited ", "commit": "committed "}
# A longer reply has words of its own, and must be judged by those.
_LONGEST_CHOICE = 200


class _Line(NamedTuple):
    message: Message
    speaker: str
    text: str


class ModelEngine:
    def __init__(self, workspace: Workspace, model: Model) -> None:
        self._workspace = workspace
        self._model = model
        self._settings = workspace.settings.observer
        self._user = workspace.settings.profile.primary_user_name
        self.bare_prompt = make_prompt(workspace, "observer")

    def room(self) -> int:
        """Tokens of conversation for the next call."""
        return min(
            self._settings.batch_tokens,
            int(self._model.room(self.bare_prompt) * (1 - _KNOWN_SHARE)),
        )

    def size(self, turn: Turn) -> int:
        return self._size(turn.message) + sum(map(_size_of_act, _acts(turn)))

    def _size(self, message: Message) -> int:
        return min(count_tokens(message.text), self._settings.message_tokens) + _LABEL_TOKENS

    def draft(self, batch: Sequence[Turn], room: int) -> tuple[list[Draft], list[Message]]:
        """The drafts, and every message that they may cite."""
        lines = self._lines(batch, room)
        related = self._related(lines, int(room * _KNOWN_SHARE))
        project = batch[0].message.project
        material = [
            *([f"Project: {one_line(project)}", ""] if project else []),
            *(
                ["Already known:", *(f"- ({day}) {text}" for text, day in related.items()), ""]
                if related
                else []
            ),
            "Conversation:",
        ]
        for place, line in enumerate(lines):
            if place and line.message.session != lines[place - 1].message.session:
                material.append("\nAnother conversation:")
            material.append(f"[{place + 1}] {line.speaker}: {line.text}")
        external = any(line.message.origin == "external" for line in lines)
        prompt = make_prompt(self._workspace, "observer", "\n".join(material), external=external)
        drafts = self._model.ask(prompt, "notes", partial(self._check, lines, list(related)))
        return drafts, [line.message for line in lines]

    def _lines(self, batch: Sequence[Turn], room: int) -> list[_Line]:
        """A "yes" means nothing without the turn before it, which gets what room is left."""
        own = {turn.message.id for turn in batch}
        replies = (turn.before for turn in batch if turn.message.role == "user")
        earlier = (one for one in replies if one and one.role == "assistant" and one.id not in own)
        left = room - sum(map(self.size, batch))
        shown = fitting(earlier, self._size, left)
        longest = min(self._settings.message_tokens, room - _LABEL_TOKENS)
        lines = []
        for turn in batch:
            if turn.before and turn.before in shown:
                lines.append(self._line(turn.before, longest))
                shown.remove(turn.before)
            for act in _acts(turn) if left >= 0 else ():
                lines.append(_Line(act, "(did)", _told(act)))
            lines.append(self._line(turn.message, longest))
        return lines

    def _line(self, message: Message, tokens: int) -> _Line:
        said = message.timestamp.astimezone(self._workspace.zone)
        role = "somebody else" if message.origin == "external" else message.role
        speaker = f"{said:%A %Y-%m-%d %H:%M}, {one_line(message.speaker(self._user))} ({role})"
        return _Line(message, speaker, one_line(clip_tokens(message.text, tokens)))

    def _related(self, lines: list[_Line], tokens: int) -> dict[str, str]:
        """The known notes that the conversation is most likely to restate or change, with days."""
        texts = [line.text for line in lines if line.message.is_dialogue]
        said, ids = content_words(" ".join(texts)), {line.message.id for line in lines}
        notes = Filters(kinds=["observation"], project=lines[0].message.project)
        known = {
            one.text: self._day(one.time)
            for one in sharing_words(self._workspace, texts, notes)
            # A note of these very messages only stands in until the model has read them.
            if one.origin != "external" and not (one.sources and ids.issuperset(one.sources))
        }
        scored = sorted({(overlap(content_words(one), said), one) for one in known}, reverse=True)
        related = (text for score, text in scored if score > _RELATED_OVERLAP)
        shown = fitting(related, lambda text: count_tokens(text) + _DAY_TOKENS, tokens)
        return {text: known[text] for text in shown}

    def _day(self, time: float | None) -> str:
        return str(datetime.fromtimestamp(time, self._workspace.zone).date()) if time else "undated"

    def _check(self, lines: list[_Line], related: list[str], reply: Reply) -> list[Draft]:
        labelled = {str(label): line for label, line in enumerate(lines, 1)}
        around = " ".join([lines[0].message.project, *(line.text for line in lines), *related])
        known, drafts, dropped = set(map(gist, related)), [], 0
        for item in reply["notes"]:
            labels = [label.strip("[]") for label in strings(item.get("sources"))]
            cited = [line for label, line in labelled.items() if label in labels]
            text = item.get("text")
            if not isinstance(text, str) or len(text) > limits.MODEL_NOTE_CHARACTERS:
                fault = "its text is missing or too long"
            elif not labels or len(cited) < len(set(labels)):
                fault = "it cites no line of the prompt"
            elif not (fault := _objection(text, cited, around, strings(item.get("quotes")))):
                drafts.append(_draft(item, cited, _is_the_users(text, cited, lines, around)))
            if fault and gist(str(text)) not in known:
                dropped += 1
                self._workspace.log(f"dropped a note, because {fault}: {one_line(str(text))[:600]}")
        reply.held(len(drafts), of=len(drafts) + dropped)
        if dropped and not drafts:
            raise UnusableReply("none of its notes rests on the messages that it cites")
        if dropped:
            self._workspace.warn(
                f"dropped {counted(dropped, 'note')} that the cited messages do not support; "
                "the observer's log says why"
            )
        return drafts


def _acts(turn: Turn) -> list[Message]:
    shown = [
        act
        for act in turn.acts
        if act.type in _SHOWN_ACTS
        and (act.type != "command" or has_failed(act.text) or not only_looked(act.text))
    ]
    return list({act.text: act for act in shown}.values())[-_ACTS:]


def _told(act: Message) -> str:
    tokens = _FAILURE_TOKENS if has_failed(act.text) else _ACT_TOKENS
    return _SHOWN_ACTS[act.type] + one_line(clip_tokens(act.text, tokens))


def _size_of_act(act: Message) -> int:
    return count_tokens(_told(act)) + _ACT_LABEL_TOKENS


def _objection(text: str, cited: list[_Line], around: str, quotes: Sequence[str] = ()) -> str:
    # Without the speaker's label, which would make any claim about them look supported.
    speakers = content_words(" ".join(line.speaker.rpartition(", ")[2] for line in cited))
    claim = " ".join(word for word in text.split() if not set() < content_words(word) <= speakers)
    return objection(claim, "\n\n".join(line.text for line in cited), around, quotes)


def _is_the_users(text: str, cited: list[_Line], lines: list[_Line], around: str) -> bool:
    """Whether their own words say it, or they said yes to the turn that does, or chose from it."""
    own = [line for line in cited if line.message.role == line.message.origin == "user"]
    others = " ".join(line.text for line in cited if line not in own)
    said, theirs = content_words(text), content_words(" ".join(line.text for line in own))
    borrowed = said & content_words(others) - theirs
    if own and len(borrowed) <= len(said & theirs) and not _objection(text, own, around):
        return True
    turns = [line for line in lines if line.message.is_dialogue]
    return any(
        _accepts(reply, asked, said) and not _objection(text, [asked, reply], around)
        for asked, reply in pairwise(turns)
        if reply in own and asked in cited and asked.message.role == "assistant"
    )


def _accepts(reply: _Line, asked: _Line, said: frozenset[str]) -> bool:
    label = Judge().label(Sentence("reacts", reply.text))
    if len(reply.text) > _LONGEST_CHOICE or label in ("question", "report"):
        return False
    chooses = asked.message.type == "question" or bool(said & content_words(reply.text))
    return chooses or label in ("assent", "pointer", "rule")


def _draft(item: Record, cited: list[_Line], is_the_users: bool) -> Draft:
    kind = str(item.get("type")).lower()
    return Draft(
        text=item["text"],
        type=kind if kind in TYPES else "fact",
        importance=number(item.get("importance"), 0, 10, 5),
        sources=tuple(dict.fromkeys(line.message.id for line in cited)),
        about=parse_day(str(item.get("date"))),
        personal=flag(item.get("personal")),
        is_the_users=is_the_users,
    )
