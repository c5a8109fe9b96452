"""Settings of the index and of recall."""

from total_recall.settings.schema import Section, setting


class Recall(Section):
    """How memory is searched."""

    embedding_model: str = setting("Xenova/all-MiniLM-L6-v2", "For hybrid recall")
