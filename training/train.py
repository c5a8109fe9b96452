"""Fits the classifier's weights to the examples. With --check, it cross-validates instead."""

import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy

from total_recall.ambient.sensors import mail_judge
from total_recall.core.text.classifier import PARTS, WEIGHTS, blend
from total_recall.core.text.contradictions import features_of_pair
from total_recall.core.text.display import digest
from total_recall.core.workspace.home import Workspace
from total_recall.llm.embedder import engine_embedder, local_model
from total_recall.memory.engine.judge import (
    AGENTS_LABELS,
    PERSONS_LABELS,
    Sentence,
    features_of,
)

HERE = Path(__file__).parent
SENTENCE_LABELS = tuple(dict.fromkeys(PERSONS_LABELS + AGENTS_LABELS))
LABELS = {
    "sentences": SENTENCE_LABELS,
    "pairs": ("same", "replaces", "doubt", "both"),
    "mail": mail_judge.LABELS,
}
# How strongly each model's weights are drawn to zero. Cross-validation alone favours weaker
# ones for words, which carry over less well from invented sentences to real ones.
PENALTIES = {"words": 0.05, "meaning": 0.2, "pairs": 0.025, "mail-words": 0.02, "mail-meaning": 0.1}
# A feature that fewer examples have is left out. A rare word tells of its example's subject only.
LEAST_EXAMPLES = {"words": 6, "pairs": 2, "mail-words": 2}
STEPS = 250
FOLDS = 4


def examples(kind: str) -> list[list[str]]:
    files = sorted((HERE / kind).glob("*.tsv"))
    return [line.split("\t") for path in files for line in path.read_text("utf-8").splitlines()]


def sentence_features() -> list[set[str]]:
    return [features_of(Sentence(situation, text)) for _, situation, text in examples("sentences")]


def pair_features() -> list[set[str]]:
    return [features_of_pair(later, earlier) for _, earlier, later in examples("pairs")]


def mails() -> list[mail_judge.Opening]:
    return [mail_judge.Opening(*fields) for _, *fields in examples("mail")]


def mail_features() -> list[set[str]]:
    return list(map(mail_judge.features_of_mail, mails()))


def version(kind: str, features: Sequence[set[str]]) -> str:
    """Changes with the examples, and with the code that names their features."""
    rows = zip(examples(kind), features, strict=True)
    return digest(*(" ".join([example[0], *sorted(names)]) for example, names in rows))


class Sparse:
    """A matrix with a row for each set of features, and a column for each of the names."""

    def __init__(self, rows: Sequence[set[str]], names: Sequence[str]) -> None:
        place = {name: number for number, name in enumerate(names)}
        cells = [(n, place[x]) for n, row in enumerate(rows) for x in sorted(row) if x in place]
        self._rows, self._columns = numpy.array(cells).T
        self._values = numpy.array([len(row) for row in rows])[self._rows] ** -0.5
        self.shape = len(rows), len(names)

    def __matmul__(self, weights: Any) -> Any:
        return self._product(weights, self._columns, self._rows, self.shape[0])

    def transposed_times(self, errors: Any) -> Any:
        return self._product(errors, self._rows, self._columns, self.shape[1])

    def _product(self, other: Any, taken: Any, summed: Any, size: int) -> Any:
        products = (column[taken] * self._values for column in other.T.copy())
        return numpy.stack([numpy.bincount(summed, one, size) for one in products], axis=1)


def softmax(scores: Any, allowed: Any) -> Any:
    odds = numpy.exp(scores - scores.max(axis=1, keepdims=True)) * allowed
    return odds / odds.sum(axis=1, keepdims=True)


def fit(inputs: Any, wanted: Any, allowed: Any, penalty: float) -> Any:
    """Logistic regression, by Adam. Each row chooses only among the labels that it is allowed."""
    back = inputs.transposed_times if isinstance(inputs, Sparse) else inputs.T.__matmul__
    weights = numpy.zeros((inputs.shape[1], wanted.shape[1]))
    speed, squares = numpy.zeros_like(weights), numpy.zeros_like(weights)
    for step in range(1, STEPS + 1):
        slope = back(softmax(inputs @ weights, allowed) - wanted) + penalty * weights
        speed += 0.1 * (slope - speed)
        squares += 0.01 * (slope**2 - squares)
        rate = 0.4 * (1 - step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * speed / (squares**0.5 + 1e-8)
    return weights


class Model:
    """Its `rows` are sets of features, or vectors."""

    def __init__(self, name: str, kind: str, rows: Any) -> None:
        self.name, self._rows = name, numpy.array(rows)
        given = examples(kind)
        self._labels = LABELS[kind]
        among = [Sentence(*x[1:]).labels if kind == "sentences" else self._labels for x in given]
        if wrong := [one for one, own in zip(given, among, strict=True) if one[0] not in own]:
            sys.exit(f"no label that its speaker can have: {wrong[0]}")
        self.wanted = numpy.array([[one[0] == x for x in self._labels] for one in given], float)
        self.allowed = numpy.array([[x in own for x in self._labels] for own in among], float)

    def _fit(self, chosen: Any) -> tuple[Sequence[str], Any, Callable[[Any], Any]]:
        """The names of the features, their weights, and a function that scores other rows."""
        if self._rows.ndim == 1:
            counts = Counter(name for row in self._rows[chosen] for name in row)
            names = sorted(name for name in counts if counts[name] >= LEAST_EXAMPLES[self.name])
            as_inputs = partial(Sparse, names=names)
        else:
            names, as_inputs = list(map(str, range(self._rows.shape[1]))), numpy.asarray
        inputs, penalty = as_inputs(self._rows[chosen]), PENALTIES[self.name]
        weights = fit(inputs, self.wanted[chosen], self.allowed[chosen], penalty)
        return names, weights, lambda rows: as_inputs(rows) @ weights

    def save(self, trained_on: str) -> None:
        names, weights, _ = self._fit(slice(None))
        rows = zip(names, numpy.rint(weights * PARTS).astype(int).tolist(), strict=True)
        lines = [f"{trained_on}\t{' '.join(self._labels)}"]
        lines += [f"{feature}\t{' '.join(map(str, row))}" for feature, row in rows]
        Path(WEIGHTS, f"{self.name}.tsv").write_text("\n".join(lines) + "\n", "utf-8")

    def held_out_scores(self) -> Any:
        scores = numpy.zeros(self.wanted.shape)
        for fold in range(FOLDS):
            is_held = numpy.arange(len(scores)) % FOLDS == fold
            scores[is_held] = self._fit(~is_held)[2](self._rows[is_held])
        return scores

    def report(self, name: str, scores: Any) -> None:
        is_right = softmax(scores, self.allowed).argmax(axis=1) == self.wanted.argmax(axis=1)
        print(f"{name}: {is_right.mean():.1%} of {len(is_right):,} get their label")


def embed(texts: Sequence[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        if not engine_embedder(workspace):
            local_model(workspace).download(workspace)
        return engine_embedder(workspace).embed(texts)


def train(kind: str, prefix: str, features: list[set[str]], texts: Sequence[str] = ()) -> None:
    """A model of the features, and with `texts` one of their meaning too."""
    words = Model(f"{prefix}words" if texts else kind, kind, features)
    meaning = Model(f"{prefix}meaning", kind, embed(texts)) if texts else None
    if "--check" not in sys.argv:
        for model in filter(None, (words, meaning)):
            model.save(version(kind, features))
        return
    words.report(f"{kind}, by words", by_words := words.held_out_scores())
    if meaning:
        share = [mail_judge.MEANING_SHARE] if kind == "mail" else []
        words.report(f"{kind}, with meaning", blend(by_words, meaning.held_out_scores(), *share))


def main() -> None:
    train("sentences", "", sentence_features(), [one[2] for one in examples("sentences")])
    train("pairs", "", pair_features())
    train("mail", "mail-", mail_features(), [mail.said for mail in mails()])


if __name__ == "__main__":
    main()
