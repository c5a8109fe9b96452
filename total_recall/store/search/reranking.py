"""Deep recall: a cross-encoder reads the best results, and its verdict joins their score."""

import math
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec

from total_recall.core.errors import BadUsage, how_to_add
from total_recall.core.text.words import content_words
from total_recall.core.workspace.home import Workspace
from total_recall.llm.model_files import TOKENIZER, LocalModel
from total_recall.store.document import Document
from total_recall.store.search.index import turns_beside
from total_recall.store.search.matching import Scores
from total_recall.store.search.question import Question

# Scripts without spaces make a paragraph one word, so characters are limited too.
_BYTES_PER_WORD = 12

_WEIGHT = 0.5
_PASSAGE_WORDS = 50
_LEAD_IN_WORDS = 30


def chunks(text: str, most_words: int) -> list[str]:
    """At least one. They are equally long, so that no stub is left at the end."""
    words = text.split() or [""]
    parts = [" ".join(words[part]) for part in _slices(len(words), len(words) / most_words)]
    return [
        part[piece]
        for part in parts
        for piece in _slices(len(part), len(part.encode()) / (most_words * _BYTES_PER_WORD))
    ]


def _slices(length: int, least_count: float) -> list[slice]:
    step = math.ceil(length / max(math.ceil(least_count), 1)) or 1
    return [slice(start, start + step) for start in range(0, length or 1, step)]


class Reranker:
    def __init__(self, rate: Callable[[str, str], float]) -> None:
        self._rate = rate

    def rescore(
        self,
        db: sqlite3.Connection,
        question: Question,
        scores: Scores,
        documents: Mapping[int, Document],
    ) -> Scores:
        """The same documents, with scores no lower than the lowest that they had."""
        if len(scores) < 2:
            return scores
        ratings = []
        for number in scores:
            passages = _passages(question, documents[number], turns_beside(db, number, [-1]))
            ratings.append(_mean([self._rate(question.text, passage) for passage in passages]))
        first, spread = _standardised(list(scores.values()))
        second, _ = _standardised(ratings)
        blend = [one + _WEIGHT * other for one, other in zip(first, second, strict=True)]
        lowest = min(scores.values())
        return {
            number: lowest + (score - min(blend)) * spread
            for number, score in zip(scores, blend, strict=True)
        }


def reranker_model(workspace: Workspace) -> LocalModel:
    return LocalModel(
        workspace.settings.recall.reranker_model,
        "recall.reranker_model",
        weights=("model.safetensors",),
        needs=(TOKENIZER, "config.json"),
    )


def has_deep_extra() -> bool:
    return find_spec("safetensors") is not None


def load_reranker(workspace: Workspace) -> Reranker | None:
    if not has_deep_extra():
        raise BadUsage(f"deep recall needs an extra; {how_to_add('deep')}")
    model = reranker_model(workspace)
    found = model.find(workspace)
    if found is None:
        workspace.warn(f"searched without the reranker: {model.why_missing(workspace)}")
        return None
    from total_recall.llm.local_models import CrossEncoder, damaged

    try:
        return Reranker(CrossEncoder(*found).rate)
    except Exception as error:  # neither library has a common class for its errors
        workspace.warn(f"searched without the reranker: {damaged(found[0], error)}")
        return None


def _passages(question: Question, document: Document, before: Sequence[Document]) -> set[str]:
    """Its opening and its part most like the question. A short reply needs what it answers."""
    parts = chunks(document.text, _PASSAGE_WORDS)
    asked = content_words(question.text)
    opening = _labelled(document, parts[0])
    if len(parts) == 1 and before and before[0].type == "user":
        lead_in = " ".join(before[0].text.split()[-_LEAD_IN_WORDS:])
        opening = f"{_labelled(before[0], lead_in)} {opening}"
    closest = max(parts, key=lambda part: len(asked & content_words(part)))
    return {opening, _labelled(document, closest)}


def _labelled(document: Document, text: str) -> str:
    return f"{document.speaker}: {text}" if document.speaker else text


def _standardised(values: list[float]) -> tuple[list[float], float]:
    """Their z-scores, and their standard deviation."""
    mean = _mean(values)
    spread = _mean([(value - mean) ** 2 for value in values]) ** 0.5 or 1
    return [(value - mean) / spread for value in values], spread


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
