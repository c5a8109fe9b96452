"""Settings for which conversations are read."""

from total_recall.settings.schema import Section, setting


class Hosts(Section):
    """The agents whose transcripts are read."""

    enabled_hosts: list[str] = setting([], "Empty: every agent that is installed")


class Privacy(Section):
    """What is never stored. Text between <private> and </private> is left out too."""

    exclude_projects: list[str] = setting([], "Folders, with all below them; * matches anything")
