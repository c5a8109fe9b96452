"""Settings of the memory loop."""

from typing import Literal

from total_recall.core.settings.schema import Secret, Section, setting


class Observer(Section):
    """Turns messages into notes."""

    history_days: int = setting(
        30, "Older notes go straight to memory/archive, unless they still hold", within=(0, 36500)
    )
    batch_tokens: int = setting(6000, "The most conversation in one model call", within=(200, 1e6))
    message_tokens: int = setting(
        1500, "A model sees the two ends of a longer message", within=(50, 1e6)
    )


class Reflector(Section):
    """Keeps observations.md small."""

    word_threshold: int = setting(
        8000, "Consolidate from this many words", variable="REFLECTOR_WORD_THRESHOLD"
    )


class Dream(Section):
    """The nightly pass over working memory."""

    token_target: int = setting(
        8000, "Visible text for each project", variable="DREAM_TOKEN_TARGET"
    )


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


class Context(Section):
    """What a new session is told."""

    budget_tokens: int = setting(2000, "A token counts as four bytes", within=(50, 1e6))


class Watch(Section):
    """How `watch` paces the observer when it has a model."""

    line_threshold: int = setting(
        40, "Wait for no pause after this many new lines", variable="OBSERVER_LINE_THRESHOLD"
    )
    cooldown_seconds: float = setting(
        300, "The least time between two runs", variable="OBSERVER_COOLDOWN_SECS"
    )
