"""Which model turns texts into vectors. Asking loads no model and downloads nothing."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from total_recall.core.workspace.home import Workspace
from total_recall.llm.model_files import POOLING, LocalModel

if TYPE_CHECKING:
    from total_recall.llm.model_files import Vectors


TRAINED_WITH = "Xenova/all-MiniLM-L6-v2"
# By this a copy in a folder of the user's is known.
TRAINED_IDENTITY = "708e711c6da9"


class Embedder(Protocol):
    # The same only for models whose vectors can be compared.
    identity: str

    def embed(self, texts: Sequence[str]) -> "Vectors":
        """A unit vector for each text, one to a row. Raises a `Failure` if the model fails."""


def local_model(workspace: Workspace) -> LocalModel:
    return LocalModel(
        workspace.settings.recall.embedding_model,
        "recall.embedding_model",
        ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"),
        optional=(POOLING,),
    )


def load_embedder(workspace: Workspace) -> Embedder | None:
    """None if the model is not on this machine."""
    if workspace.settings.recall.embedding_provider.name:
        from total_recall.llm.client import ProviderEmbedder

        return ProviderEmbedder(workspace)
    if has_runtime() and (found := local_model(workspace).find(workspace)):
        from total_recall.llm.local_models import OnnxEmbedder

        return OnnxEmbedder(*found)
    return None


def engine_embedder(workspace: Workspace) -> Embedder | None:
    """The model that the classifier was trained on, whichever one recall uses."""
    chosen = local_model(workspace)
    models = dict.fromkeys([chosen, chosen._replace(name=TRAINED_WITH)])
    for model in models if has_runtime() else ():
        if found := model.find(workspace):
            from total_recall.llm.local_models import OnnxEmbedder

            embedder = OnnxEmbedder(*found)
            if model.name == TRAINED_WITH or embedder.identity == TRAINED_IDENTITY:
                return embedder
    return None


def has_runtime() -> bool:
    """onnxruntime is late to support each new Python, so it may not be installed."""
    return find_spec("onnxruntime") is not None


def why_no_embedder(workspace: Workspace) -> str:
    if not has_runtime():
        return (
            "onnxruntime is not installed; add it with pip if it supports this Python, "
            "else install total-recall with Python 3.14 or set recall.mode to keyword"
        )
    return local_model(workspace).why_missing(workspace)
