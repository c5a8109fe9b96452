"""Settings of the memory loop."""

from total_recall.settings.schema import Section, setting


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
