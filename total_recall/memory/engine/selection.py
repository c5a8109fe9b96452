"""Chooses the sentences that become notes: by their place, their kind and how often they recur."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from total_recall.core import limits
from total_recall.core.text.claims import CONDITIONS
from total_recall.core.text.classifier import Chances, likeliest
from total_recall.core.text.dates import day_named
from total_recall.core.text.display import one_line, shorten
from total_recall.core.text.keywords import keywords_in
from total_recall.core.text.words import is_plain_script, words
from total_recall.core.workspace.home import Workspace
from total_recall.llm.embedder import engine_embedder
from total_recall.memory.engine.judge import IN_A_PROJECT, Judge, Sentence
from total_recall.memory.engine.prose import prose_sentences
from total_recall.memory.engine.repeats import (
    Echoes,
    Likeness,
    as_habit,
    is_changed,
    keys,
    voice_of,
)
from total_recall.memory.engine.turns import Turn, read_turns
from total_recall.store.messages import Message
from total_recall.store.notes.note import ORDERS, Draft


class Kind(NamedTuple):
    type: str
    importance: float
    is_personal: bool = False


# The labels that last, and the note that each makes.
_KINDS = {
    "rule": Kind("rule", 8),
    "convention": Kind("preference", 7),
    "pointer": Kind("preference", 7),
    "taste": Kind("preference", 7, is_personal=True),
    "goal": Kind("goal", 7),
    "decision": Kind("decision", 6),
    "fact": Kind("fact", 5),
    "habit": Kind("habit", 5),
    "event": Kind("event", 5),
    "trait": Kind("fact", 8, is_personal=True),
    "life": Kind("fact", 4, is_personal=True),
    "trap": Kind("trap", 6),
    "finding": Kind("fact", 5),
}
_TALES = {"life", "event"}
_INSTRUCTIONS = ("rule", "convention", "pointer", "taste")

# Evidence is in log odds. A sentence becomes a note if its evidence is above the bar of its place.
_BARS = {
    "opens": 0.8,
    "reacts": 0.5,
    "brief": 0.5,
    "chat": -0.3,
    "failed": 2.5,
    "works": 3.0,
    "ends": 4.0,
}
# Each doubling of the sessions in which it was said adds this. Each counts by its chance.
_RECURRING = 2.0
_SURE_ECHO = 0.55
_INCIDENT = timedelta(hours=12)
_QUESTION = -2.5
_ATTACHED = -4.0
# What an agent says first when the machine or a tool has stood in its way.
_OBSTACLE = 2.5
# An agent's fact that it needed only once is in the code, or in the archive.
_FINDING = -3.0
# No order or bug report sounds like a name or an allergy.
_TRAIT = 1.0
# Words alone must be this much surer.
_WITHOUT_MEANING = 0.5
# Of a user's message, one sentence at most is likely to last. Each doubling of them takes this off.
_AMONG_MANY = 0.4
# Below these a sentence is not looked at further: by its words, and then by its meaning too.
_WORTH_A_LOOK, _WORTH_A_SEARCH = 0.08, 0.25
_MAY_CHANGE = 0.3
# A guess binds later sessions only from here on, and for good only from the second.
_BINDS, _BINDS_FOR_GOOD = 0.75, 0.6

# A request about the way of working is a habit once it is made in this many sessions.
_SESSIONS_OF_A_HABIT = 4
_ABOUT_THE_WAY = 0.4
# With fewer keywords or words, a sentence needs its conversation.
_AGENTS_KEYWORDS, _WORDS_OF_A_FACT = 4, 4

_BRIEF_SENTENCES = 6
_SENTENCES_PER_STORY = 4
_CARRIED_CHARACTERS = 240
# Where people join what they tell to what they ask.
_JOINT = re.compile(r"(?:,| [-–—]|;) (?:(?:and|so|but) )?")


class Candidate(NamedTuple):
    turn: Turn
    place: int
    # How many sentences its message has.
    of: int
    sentence: Sentence
    chances: Chances
    # The other sessions that have its like, with the chance that it lasts there.
    echoes: Mapping[str, float] = {}

    @property
    def is_request(self) -> bool:
        """One that may be a habit: typed in a project, short, and about the way of working."""
        message, text = self.turn.message, self.sentence.text
        is_typed = bool(message.project) and message.role == message.origin == "user"
        is_plain = is_typed and len(text) <= _CARRIED_CHARACTERS and len(keys(text)) > 2
        return is_plain and _about_the_way(self.chances) >= _ABOUT_THE_WAY

    @property
    def is_habit(self) -> bool:
        return self.is_request and not self.binds and len(self.echoes) + 1 >= _SESSIONS_OF_A_HABIT

    @property
    def binds(self) -> bool:
        return sum(self.chances.get(label, 0) for label in (*_INSTRUCTIONS, "goal")) >= _BINDS

    @property
    def label(self) -> str:
        return likeliest({label: self.chances.get(label, 0) for label in _KINDS})


def lasting(chances: Chances) -> float:
    return sum(filter(None, map(chances.get, _KINDS)))


def _about_the_way(chances: Chances) -> float:
    return chances["chore"] + chances["rule"] + chances["convention"]


class Engine:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.judge = Judge(engine_embedder(workspace), workspace.warn)
        self.likeness = Likeness(self.judge)
        self._echoes = Echoes(workspace)

    def draft(self, batch: Sequence[Message]) -> tuple[list[Draft], dict[str, Message]]:
        """The drafts, and by their ids the messages that they may cite."""
        turns = [one for one in read_turns(self._workspace, batch) if not one.message.is_pasted]
        found = [one for turn in turns for one in self._worth_a_look(turn)]
        judged = zip(found, self.judge.in_full([one.sentence for one in found]), strict=True)
        found = [one._replace(chances=chances) for one, chances in judged]
        # One voice after the other, so that the turns of each are read once.
        for place in sorted(range(len(found)), key=lambda at: voice_of(found[at].turn.message)):
            found[place] = self._with_echoes(found[place])
        kept = [one for one in found if not one.is_habit and self._evidence(one) > 0]
        drafts = [
            draft
            for _, own in groupby(kept, lambda one: one.turn.message.id)
            for draft in self._drafts(list(own))
        ]
        drafts += (self._habit(one) for one in found if one.is_habit)
        drafts += filter(None, map(self._answer, turns))
        drafts += (
            replace(draft, is_sure=False)
            for one in found
            if self._may_change(one) and (draft := self._draft([one]))
        )
        cited = (one for turn in turns for one in (turn.before, turn.message) if one)
        return drafts, {message.id: message for message in cited}

    def _worth_a_look(self, turn: Turn) -> Iterator[Candidate]:
        texts = prose_sentences(turn.message.text)
        situation = _situation(turn, len(texts))
        for place, text in enumerate(texts):
            sentence = self._told_part(Sentence(situation, text))
            one = Candidate(turn, place, len(texts), sentence, self.judge.by_words(sentence))
            if (lasting(one.chances) >= _WORTH_A_LOOK or one.is_request) and _is_whole(one):
                yield one

    def _told_part(self, sentence: Sentence) -> Sentence:
        """People tell and ask in one breath: "We moved to Lyon, can you update the docs?"."""
        text, by_words = sentence.text, self.judge.by_words
        joints = list(_JOINT.finditer(text)) if text.endswith("?") else []
        if not joints or CONDITIONS.intersection(words(text[:20])[:1]):
            return sentence
        told = sentence._replace(text=text[: joints[-1].start()])
        is_news = lasting(by_words(told)) > max(_BINDS, lasting(by_words(sentence)))
        return told if is_news else sentence

    def _with_echoes(self, one: Candidate) -> Candidate:
        message, is_request = one.turn.message, one.is_request
        if not (message.project and (is_request or lasting(one.chances) >= _WORTH_A_SEARCH)):
            return one
        is_like = self.likeness.ask_alike if is_request else self.likeness.are_alike

        def is_apart(said: Message) -> bool:
            """What several agents meet within hours is one incident, such as an outage."""
            is_later = message.role == "user" or abs(said.timestamp - message.timestamp) > _INCIDENT
            return is_later and said.session_mark != own_mark

        own_mark = message.session_mark
        near = self._echoes.near(one.sentence.text, voice_of(message), is_apart)
        alike = [(said, text) for said, text in near if is_like(one.sentence.text, text)]
        if message.role == "user" and not is_request:  # to change a thing is not to say it again
            alike = [each for each in alike if not is_changed(one.sentence.text, each[1])]
        judged = self.judge.in_full([one.sentence._replace(text=text) for _, text in alike])
        pairs = zip((said.session_mark for said, _ in alike), judged, strict=True)
        # The names of a project recur in all that its user says, lasting or not.
        chance_of = _about_the_way if is_request else lasting
        least = _ABOUT_THE_WAY if is_request else _SURE_ECHO * (message.role == "user")
        weighed = sorted((mark, chance_of(its)) for mark, its in pairs)
        return one._replace(echoes={mark: x for mark, x in weighed if x >= least})

    def _evidence(self, one: Candidate) -> float:
        chance = min(max(lasting(one.chances), 0.01), 0.99)
        is_typed = one.sentence.situation in IN_A_PROJECT
        may_recur = chance >= (_SURE_ECHO if is_typed else _WORTH_A_SEARCH)
        is_first_word = one.sentence.situation == "failed" and not one.place
        return (
            math.log(chance / (1 - chance))
            + _RECURRING * math.log2(1 + sum(one.echoes.values())) * may_recur
            + _OBSTACLE * (is_first_word and one.turn.follows_obstacle)
            + _detail(one)
            + _TRAIT * (one.chances.get("trait", 0) >= 0.5)
            + _FINDING * (one.label == "finding")
            + _QUESTION * one.sentence.text.endswith(("?", "？"))
            - _AMONG_MANY * math.log2(one.of) * is_typed
            + _ATTACHED * (is_typed and _is_about_the_task(one))
            - _WITHOUT_MEANING * (not self.judge.knows_meaning)
            - _BARS[one.sentence.situation]
        )

    def _may_change(self, one: Candidate) -> bool:
        """To miss a change is worse than to miss news, since the old word would stay in force."""
        is_users = one.turn.message.role == one.turn.message.origin == "user"
        is_likely = lasting(one.chances) >= _MAY_CHANGE and not one.is_habit
        return is_users and is_likely and self._evidence(one) <= 0

    def _habit(self, one: Candidate) -> Draft:
        """Of its wordings, the most typical is kept, unless it names a version or a number."""
        message, text = one.turn.message, one.sentence.text
        typical = min(len(one.echoes), 5) / 10 + one.chances["chore"] / 2
        return Draft(
            f"{self._speaker(message)}: {as_habit(text)}",
            "habit",
            5 + typical * (not re.search(r"\d", text)),
            (message.id,),
            is_the_users=True,
            sessions=frozenset(one.echoes),
        )

    def _drafts(self, kept: list[Candidate]) -> Iterator[Draft]:
        """Of one message."""
        turn = kept[0].turn
        is_person = turn.message.role == "user"
        most = limits.SENTENCES_OF_A_PERSON if is_person else limits.SENTENCES_OF_AN_AGENT
        # A correction comes at the end.
        best = sorted(kept, key=lambda one: (one is kept[-1], self._evidence(one)))[-most:]
        stories: list[list[Candidate]] = []
        for one in sorted(best, key=lambda one: one.place):
            if stories and _goes_on(stories[-1], one):
                stories[-1].append(one)
            else:
                stories.append([one])
        return filter(None, map(self._draft, stories))

    def _draft(self, story: list[Candidate]) -> Draft | None:
        lead = max(story, key=lambda one: _kind(one).importance)
        message, kind = lead.turn.message, _kind(lead)
        text = _joined([one.sentence.text for one in story])
        sources: tuple[str, ...] = (message.id,)
        if _leans(story[0]):
            carried = self._carried(story[0], text)
            if carried is None:
                return None
            text, sources = carried
        if lead.sentence.situation == "failed" and lead.turn.follows_obstacle:
            text = _with_way_round(text, story[-1])
        today = message.timestamp.astimezone(self._workspace.zone).date()
        is_dated = kind.type not in (*ORDERS, "habit", "trap") and lead.label != "trait"
        is_agents = message.role != "user"
        return Draft(
            text=f"{self._speaker(message)}: {text}",
            type=kind.type,
            importance=kind.importance + is_agents * _quality(text, lead),
            sources=sources,
            about=day_named(text, today) if is_dated and not is_agents else None,
            personal=kind.is_personal and message.origin == "user",
            is_the_users=message.origin == "user",
            sessions=frozenset(
                mark for mark, chance in lead.echoes.items() if chance >= _WORTH_A_SEARCH
            ),
        )

    def _carried(self, one: Candidate, text: str) -> tuple[str, tuple[str, ...]] | None:
        """The text with the words that it leans on, and its sources. None if there are none."""
        message, before = one.turn.message, one.turn.before
        earlier = prose_sentences(message.text)[: one.place][-1:]
        if earlier and keys(earlier[0]):
            return _joined([shorten(earlier[0], _CARRIED_CHARACTERS), text]), (message.id,)
        replied_to = prose_sentences(before.text) if before and before.role != message.role else []
        if before and message.role == "user" and len(replied_to) == 1 and keys(replied_to[0]):
            return f'{text} (to "{shorten(replied_to[0], _CARRIED_CHARACTERS)}")', (
                before.id,
                message.id,
            )
        return None

    def _answer(self, turn: Turn) -> Draft | None:
        """A yes to the one thing that the agent has proposed, or a word that answers it."""
        message, before = turn.message, turn.before
        if not (before and before.role == "assistant" and message.role == message.origin == "user"):
            return None
        if len(message.text) > _CARRIED_CHARACTERS or len(prose_sentences(message.text)) != 1:
            return None
        reply = Sentence("reacts", one_line(message.text))
        said = [Sentence("ends", text) for text in prose_sentences(before.text)]
        sources, speaker = (before.id, message.id), self._speaker(message)
        if self.judge.label(reply) == "assent":
            offers = [one for one in said if self.judge.by_words(one)["proposal"] >= _WORTH_A_LOOK]
            offered = zip(offers, self.judge.in_full(offers), strict=True)
            sure = [one.text for one, chances in offered if chances["proposal"] >= _BINDS]
            if len(sure) == 1:  # a yes to several could mean any of them
                return Draft(
                    f'{speaker}: accepted "{sure[0]}"', "decision", 6, sources, is_the_users=True
                )
        elif said and said[-1].text.endswith(("?", "？")) and _is_bare_answer(reply.text, before):
            question = shorten(said[-1].text, _CARRIED_CHARACTERS)
            text = f'{speaker}: {reply.text} (to "{question}")'
            return Draft(text, "fact", 4, sources, is_the_users=True)
        return None

    def _speaker(self, message: Message) -> str:
        return one_line(message.speaker(self._workspace.settings.profile.primary_user_name))


def _situation(turn: Turn, sentences: int) -> str:
    if turn.message.role != "user":
        return "ends" if turn.is_last else "failed" if turn.follows_failure else "works"
    if not turn.message.project:
        return "chat"
    return "brief" if sentences >= _BRIEF_SENTENCES else "reacts" if turn.before else "opens"


def _is_whole(one: Candidate) -> bool:
    text = one.sentence.text
    if one.turn.message.role != "user" and len(keys(text)) < _AGENTS_KEYWORDS:
        return False
    if one.label == "fact" and is_plain_script(text) and len(text.split()) < _WORDS_OF_A_FACT:
        return False
    if "[redacted]" in text and len(keys(text)) <= 2:
        return False
    return not text.endswith((":", "：")) and bool(re.search(r"\w\W+\w|[^ -~]{4}", text))


def _is_about_the_task(one: Candidate) -> bool:
    """It picks an option that the agent has offered, or attaches a file or a page."""
    is_choice = one.turn.before is not None and one.turn.before.type == "question"
    has_address = "://" in one.sentence.text and likeliest(one.chances) != "fact"
    mentions = re.search(r"""(?<!\S)@(?:"|\S*[/.]\w)""", one.sentence.text)
    return (is_choice and not one.binds) or has_address or bool(mentions)


def _detail(one: Candidate) -> float:
    """What somebody tells in a chat is worth keeping as far as it is concrete."""
    if one.sentence.situation != "chat" or one.label in ("rule", "trait"):
        return 0
    text = one.sentence.text
    return 2 * math.log2((len(keys(text)) + 0.5) / 2) + _has_a_name(text)


@lru_cache(maxsize=20_000)
def _has_a_name(text: str) -> bool:
    return any(word.is_name or word.is_code for word in keywords_in(text))


def _quality(text: str, lead: Candidate) -> float:
    """Of an agent's many wordings, the sure one that names most is kept. From about -2 to 1."""
    return (lasting(lead.chances) - 1) * 3 + min(len(keys(text)), 12) / 12


def _with_way_round(trap: str, last: Candidate) -> str:
    """After saying why a command failed, an agent says what it does about it."""
    rest = prose_sentences(last.turn.message.text)[last.place + 1 :]
    fits = len(rest) == 1 and len(trap + rest[0]) <= _CARRIED_CHARACTERS
    return _joined([trap, rest[0].rstrip(":：")]) if fits else trap


def _kind(one: Candidate) -> Kind:
    kind, message = _KINDS[one.label], one.turn.message
    if kind.type not in ORDERS:
        return kind
    among_people = bool(one.turn.before and one.turn.before.name not in ("", message.name))
    if message.origin != "user" or among_people or not one.binds:
        return Kind("fact", 5, kind.is_personal)
    return (
        _KINDS["convention"]
        if one.chances["rule"] < _BINDS_FOR_GOOD and one.label == "rule"
        else kind
    )


def _leans(one: Candidate) -> bool:
    """Whether it makes no sense without what was said before it."""
    is_choice = one.turn.before is not None and one.turn.before.type == "question"
    points_back = one.sentence.situation != "chat" and _POINTS_BACK.match(one.sentence.text)
    return one.label == "pointer" or is_choice or bool(points_back)


_POINTS_BACK = re.compile(
    r"(?i)(?:(?:so|and|but) )?(?:it|they|that|this|these|those)"
    r"(?:['’]\w+| (?:is|are|was|were|\w+s|\w+ed|will|can|must))\b(?! (?:is|are|has|uses)\b)"
    r"|そのため|それ|これ"
)


def _goes_on(story: list[Candidate], one: Candidate) -> bool:
    """A chat tells one story in several sentences. An instruction may be replaced by itself."""
    is_next = one.place == story[-1].place + 1
    is_tale = {one.label, story[-1].label} <= _TALES
    return len(story) < _SENTENCES_PER_STORY and (is_tale or (is_next and _leans(one)))


def _is_bare_answer(reply: str, before: Message) -> bool:
    """A name or a value, outside a project. Inside one it is about the task."""
    return not before.project and len(reply.split()) <= 2 and bool(keys(reply))


def _joined(parts: list[str]) -> str:
    closed = (part if part[-1] in '.!?…。！？"”' else f"{part}." for part in parts[:-1])
    return " ".join([*closed, parts[-1]])
