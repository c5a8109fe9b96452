"""Settings of the nightly consolidation."""

from total_recall.settings.schema import Section, setting


class Dream(Section):
    """The nightly pass over working memory."""

    token_target: int = setting(
        8000, "Visible text for each project", variable="DREAM_TOKEN_TARGET"
    )
