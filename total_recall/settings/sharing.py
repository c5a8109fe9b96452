"""Settings for sharing with other machines and with teammates."""

from total_recall.settings.schema import Section, setting


class Sharing(Section):
    """Nothing is sent anywhere until you run `sync --remote` or `sync --project`."""

    pick_up: bool = setting(True, "Read the team file of any repository that an agent works in")
    timeout_seconds: float = setting(120, "The most that one call of git may take")
