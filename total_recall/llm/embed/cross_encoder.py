"""Rates how well a passage answers a question, with a BERT model that reads both together.

It runs on numpy, since such models are published as safetensors and rarely as ONNX.
"""

from pathlib import Path
from typing import Any

import numpy
from numpy.typing import NDArray
from safetensors.numpy import load_file

from total_recall.core.workspace.records import read_json
from total_recall.llm.embed.onnx_embedder import load_tokenizer

Array = NDArray[Any]


class CrossEncoder:
    def __init__(self, folder: Path, weights: Path) -> None:
        self._config = read_json(folder / "config.json")
        if self._config.get("model_type") != "bert":
            raise ValueError("it is no BERT model")
        self._tokenizer = load_tokenizer(folder)
        self._weights = {
            name.removeprefix("bert."): array.astype(numpy.float32, copy=False)
            for name, array in load_file(weights).items()
        }

    def rate(self, question: str, passage: str) -> float:
        states = self._embedded(question, passage)
        layers = self._config["num_hidden_layers"]
        for layer in range(layers):
            # Only the first token is read after the last layer.
            wanted = states[:1] if layer == layers - 1 else states
            states = self._layer(wanted, states, f"encoder.layer.{layer}")
        pooled = numpy.tanh(self._linear(states, "pooler.dense"))
        return float(self._linear(pooled, "classifier")[0, -1])

    def _embedded(self, question: str, passage: str) -> Array:
        tokens = self._tokenizer.encode(question, passage)
        states = (
            self._weights["embeddings.word_embeddings.weight"][tokens.ids]
            + self._weights["embeddings.token_type_embeddings.weight"][tokens.type_ids]
            + self._weights["embeddings.position_embeddings.weight"][: len(tokens.ids)]
        )
        return self._normalised(states, "embeddings.LayerNorm")

    def _layer(self, wanted: Array, states: Array, name: str) -> Array:
        attended = self._attention(wanted, states, f"{name}.attention.self")
        wanted = self._added(wanted, attended, f"{name}.attention.output")
        hidden = self._linear(wanted, f"{name}.intermediate.dense")
        return self._added(wanted, _gelu(hidden), f"{name}.output")

    def _attention(self, wanted: Array, states: Array, name: str) -> Array:
        def heads(source: Array, part: str) -> Array:
            projected = self._linear(source, f"{name}.{part}")
            count = self._config["num_attention_heads"]
            return projected.reshape(len(source), count, -1).transpose(1, 0, 2)

        query, key, value = heads(wanted, "query"), heads(states, "key"), heads(states, "value")
        shares = query * query.shape[-1] ** -0.5 @ key.transpose(0, 2, 1)
        shares = numpy.exp(shares - shares.max(axis=-1, keepdims=True))
        mixed: Array = shares @ value / shares.sum(axis=-1, keepdims=True)
        return mixed.transpose(1, 0, 2).reshape(wanted.shape)

    def _added(self, states: Array, update: Array, name: str) -> Array:
        return self._normalised(states + self._linear(update, f"{name}.dense"), f"{name}.LayerNorm")

    def _linear(self, states: Array, name: str) -> Array:
        result: Array = states @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalised(self, states: Array, name: str) -> Array:
        centred: Array = states - states.mean(axis=-1, keepdims=True)
        centred /= numpy.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-12)
        centred *= self._weights[f"{name}.weight"]
        centred += self._weights[f"{name}.bias"]
        return centred


def _gelu(values: Array) -> Array:
    """By the usual approximation, since numpy has no error function."""
    values *= 0.5 + 0.5 * numpy.tanh(values * (0.7978846 + 0.0356774 * values * values))
    return values
