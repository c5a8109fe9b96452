"""Asks the classifier what kind of sentence each is. `training/README.md` defines the labels."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from total_recall.core.errors import Failure
from total_recall.core.text.classifier import Chances, blend, likeliest, load_classifier
from total_recall.core.text.words import is_plain_script, words
from total_recall.core.workspace.records import Warn

if TYPE_CHECKING:
    from total_recall.llm.embedder import Embedder

IN_A_PROJECT = ("opens", "reacts", "brief")
OF_A_PERSON = (*IN_A_PROJECT, "chat")
PERSONS_LABELS = (
    *("rule", "convention", "taste", "decision", "fact", "goal", "habit", "event", "trait"),
    *("life", "pointer", "assent", "chore", "order", "report", "question", "chatter"),
)
AGENTS_LABELS = (
    *("trap", "finding", "proposal", "narration", "status", "advice", "question", "chatter"),
)

_CODE = re.compile(r"`[^`]{1,300}`")
_QUOTED = re.compile(r'(?<=\w )["“][^"”]{20,300}["”]')
_ADDRESS = re.compile(r"https?://[!-~]+")
_PATH = re.compile(r"(?<![!-~])[!-~]*?[A-Za-z](?:/|\.(?=[a-z]))[A-Za-z][!-~]*")
_MAY_HAVE_A_SHAPE = re.compile(r'[`"“/]|\.[a-z]')
_NAME = re.compile(r"(?<=\w )[A-Z][a-z]")
# The way to set a rule that the manual gives. The classifier may still overrule it.
_AS_A_RULE = re.compile(
    r"(?i)(?:[\w ]{1,20}: )?(?:please )?"
    r"(?:from now on|(?:always|never) (?!mind|\w+(?:[^su]s|ed)\b))"
)
_OUTRIGHT = 2.0
_STEM_LETTERS = 5
_REMEMBERED = 20_000


class Sentence(NamedTuple):
    situation: str
    text: str

    @property
    def labels(self) -> Sequence[str]:
        return PERSONS_LABELS if self.situation in OF_A_PERSON else AGENTS_LABELS


def features_of(sentence: Sentence) -> set[str]:
    text = sentence.text
    shaped, code = text, []
    if _MAY_HAVE_A_SHAPE.search(text):
        code = words(" ".join(_CODE.findall(text)))
        shaped = _QUOTED.sub(" xquote ", _CODE.sub(" xcode ", text))
        shaped = _PATH.sub(" xpath ", _ADDRESS.sub(" xaddress ", shaped))
    tokens = ["0" if word[0].isdigit() else word for word in words(shaped)]
    found = {
        # Where in a session a person says a thing is weighed apart, by `selection`.
        f"={'typed' if sentence.situation in IN_A_PROJECT else sentence.situation}",
        *_form_of(text, shaped, len(tokens), sentence.situation in OF_A_PERSON),
        *tokens,
        *code,
        *[f"{word[:_STEM_LETTERS]}~" for word in tokens if len(word) >= _STEM_LETTERS],
        *[f"~{word[-3:]}" for word in tokens[:3] if len(word) >= _STEM_LETTERS],
        *map(" ".join, pairwise(["^", *tokens, "$"])),
        " ".join(["^", *tokens[:2]]),
    }
    if not is_plain_script(text):
        found.update(f"={sign}" for sign in text if sign.isalpha() and not sign.isascii())
    return found


def _form_of(text: str, shaped: str, length: int, is_persons: bool) -> list[str]:
    """How long and how tidy a person's sentence is tells who typed it, not whether it lasts."""
    if is_persons:
        return ["=person", f"=person asks {text.endswith(('?', '？'))}"]
    return [
        "=agent",
        f"=length {length.bit_length()}",
        f"=names {min(len(_NAME.findall(shaped)), 2)}",
        f"=ends {'' if text[-1:].isalnum() else text[-1:].strip()}",
        *(f"={sign}" for sign in (":", ",", "—", "(", '"', "→", ";") if sign in shaped),
    ]


class Judge:
    """Without an embedder it goes by words alone."""

    def __init__(self, embedder: "Embedder | None" = None, warn: Warn | None = None) -> None:
        self._embedder, self._warn = embedder, warn
        self._words = load_classifier("words")
        self.by_words = lru_cache(_REMEMBERED)(self._by_words)
        self._vectors: dict[str, Any] = {}

    @property
    def knows_meaning(self) -> bool:
        return self._embedder is not None

    def _scores(self, sentence: Sentence) -> list[float]:
        scores = self._words.scores(features_of(sentence))
        if _AS_A_RULE.match(sentence.text):
            scores[self._words.labels.index("rule")] += _OUTRIGHT
        return scores

    def _by_words(self, sentence: Sentence) -> Chances:
        return self._words.chances(self._scores(sentence), sentence.labels)

    def label(self, sentence: Sentence) -> str:
        return likeliest(self.by_words(sentence))

    def in_full(self, sentences: Sequence[Sentence]) -> list[Chances]:
        """To a model that knows only English, all of another script looks alike."""
        texts = [one.text for one in sentences if is_plain_script(one.text)]
        vectors = dict(zip(texts, self.vectors(texts), strict=False))
        return [
            self._words.chances(
                blend(self._scores(one), vectors[one.text] @ load_classifier("meaning").matrix),
                one.labels,
            )
            if one.text in vectors
            else self.by_words(one)
            for one in sentences
        ]

    def vectors(self, texts: Sequence[str]) -> list[Any]:
        """None at all without an embedder that works."""
        if len(self._vectors) > _REMEMBERED:
            self._vectors.clear()
        try:
            if self._embedder and (new := sorted(set(texts).difference(self._vectors))):
                self._vectors.update(zip(new, self._embedder.embed(new), strict=True))
        except Failure as error:
            self._embedder = None
            if self._warn:
                self._warn(f"only what is explicit is noted: {error}")
        return [self._vectors[text] for text in texts] if self._embedder else []
