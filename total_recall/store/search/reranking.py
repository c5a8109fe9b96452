"""Deep recall: a cross-encoder reads the best results, and its verdict joins their score."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec

from total_recall.core.errors import BadUsage, how_to_add
from total_recall.core.workspace.home import Workspace
from total_recall.llm.model_files import TOKENIZER, LocalModel
from total_recall.store.document import Document
from total_recall.store.search.matching import Scores
from total_recall.store.search.question import Question

_WEIGHT = 0.5
_LEAD_IN_WORDS = 30


class Reranker:
    def __init__(self, rate: Callable[[str, str], float]) -> None:
        self._rate = rate

    def rescore(self, question: Question, scores: Scores, texts: Mapping[int, str]) -> Scores:
        """The same passages, with scores no lower than the lowest that they had."""
        if len(scores) < 2:
            return scores
        first, spread = _standardised(list(scores.values()))
        second, _ = _standardised([self._rate(question.text, texts[passage]) for passage in scores])
        blend = [one + _WEIGHT * other for one, other in zip(first, second, strict=True)]
        lowest = min(scores.values())
        return {
            passage: lowest + (score - min(blend)) * spread
            for passage, score in zip(scores, blend, strict=True)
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


def as_read(document: Document, passage: str, request: Document | None) -> str:
    """A short reply needs what it answers."""
    text = _labelled(document, passage)
    if request is None or len(passage.split()) > 2 * _LEAD_IN_WORDS:
        return text
    return f"{_labelled(request, ' '.join(request.text.split()[-_LEAD_IN_WORDS:]))} {text}"


def _labelled(document: Document, text: str) -> str:
    return f"{document.speaker}: {text}" if document.speaker else text


def _standardised(values: list[float]) -> tuple[list[float], float]:
    """Their z-scores, and their standard deviation."""
    mean = _mean(values)
    spread = _mean([(value - mean) ** 2 for value in values]) ** 0.5 or 1
    return [(value - mean) / spread for value in values], spread


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)
