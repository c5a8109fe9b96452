"""Settings for writing rules into agents' instruction files."""

from total_recall.settings.schema import Section, setting


class Compile(Section):
    """Which instruction files receive your rules."""

    enabled: bool = setting(True, "")
