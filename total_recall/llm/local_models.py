"""The local ONNX models: one embeds, and one rates how well a passage answers."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy
from numpy.typing import NDArray

from total_recall.core.errors import Failure
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.workspace.records import read_json
from total_recall.llm.model_files import POOLING, TOKENIZER

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from total_recall.llm.model_files import Vectors

_MOST_TOKENS = 256
_SAMPLED_BYTES = 2**16

Array = NDArray[Any]


class OnnxEmbedder:
    """Loads the model when it is first needed, so that an idle `index` stays quick."""

    def __init__(self, folder: Path, weights: Path) -> None:
        self._folder = folder
        self._weights = weights
        self._takes_first_token = bool(read_json(folder / POOLING).get("pooling_mode_cls_token"))
        self.identity = _identity(weights)

    def embed(self, texts: Sequence[str]) -> "Vectors":
        import numpy

        self._model  # noqa: B018 (loaded before the threads start)
        if len(texts) <= 1:
            return numpy.array([*map(self._embed_one, texts)], dtype=numpy.float32)
        from concurrent.futures import ThreadPoolExecutor

        # One text a call: a quantised model's answer depends on what else is in its batch.
        with ThreadPoolExecutor(max((os.cpu_count() or 1) // 2, 2)) as pool:
            return numpy.array([*pool.map(self._embed_one, texts)], dtype=numpy.float32)

    def _embed_one(self, text: str) -> Any:
        import numpy

        tokenizer, session = self._model
        ids = numpy.array([tokenizer.encode(text).ids], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        wanted = {input.name: inputs[input.name] for input in session.get_inputs()}
        vector = session.run(None, wanted)[0][0]
        if vector.ndim == 2:  # one for each token
            vector = vector[0] if self._takes_first_token else vector.mean(axis=0)
        return vector / (numpy.linalg.norm(vector) or 1)

    @cached_property
    def _model(self) -> tuple["Tokenizer", Any]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.log_severity_level = 3
            session = onnxruntime.InferenceSession(
                str(self._weights), options, providers=["CPUExecutionProvider"]
            )
            return load_tokenizer(self._folder), session
        except Exception as error:  # neither library has a common class for its errors
            raise damaged(self._folder, error) from None


def load_tokenizer(folder: Path) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    return tokenizer


def damaged(folder: Path, error: Exception) -> Failure:
    return Failure(
        f"the model in {folder} cannot be loaded ({shorten(one_line(str(error)), 200)}); "
        "replace it, or delete it and run `total-recall index`"
    )


def _identity(weights: Path) -> str:
    """From samples of the weights, so that a model may be moved or renamed but not changed."""
    size = weights.stat().st_size
    with weights.open("rb") as file:
        samples = [os.pread(file.fileno(), _SAMPLED_BYTES, size * part // 4) for part in range(4)]
    return digest(str(size), *(sample.hex() for sample in samples))


class CrossEncoder:
    def __init__(self, folder: Path, weights: Path) -> None:
        from safetensors.numpy import load_file  # only the `deep` extra has it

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
