"""Settings of the index and of recall."""

from typing import Literal

from total_recall.settings.schema import Secret, Section, setting


class EmbeddingProvider(Section):
    """A model to use in place of embedding_model, through litellm. All memory is sent to it."""

    shorthand = "name"

    name: str = setting("", "Such as ollama/nomic-embed-text")
    base_url: str = setting("", "An OpenAI-compatible server")
    api_key: Secret = setting("", "Its key")
    input_usd_per_million: float = setting(0, "Its price, where litellm does not know it")


class Recall(Section):
    """How memory is searched. A model is a name on Hugging Face, or a folder."""

    mode: Literal["keyword", "hybrid", "deep"] = setting(
        "hybrid", "With keyword, nothing is downloaded or embedded"
    )
    embedding_model: str = setting("Xenova/all-MiniLM-L6-v2", "For hybrid recall, in ONNX format")
    reranker_model: str = setting("cross-encoder/ms-marco-MiniLM-L6-v2", "For deep recall")
    embedding_provider: EmbeddingProvider
