"""Embeds on this machine, with a sentence model in ONNX format."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from total_recall.core.errors import Failure
from total_recall.core.text.display import digest, one_line, shorten
from total_recall.core.workspace.records import read_json
from total_recall.llm.embed.embedder import POOLING
from total_recall.llm.embed.model_files import TOKENIZER

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from total_recall.llm.embed.embedder import Vectors

_MOST_TOKENS = 256
_SAMPLED_BYTES = 2**16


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
