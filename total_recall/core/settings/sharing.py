"""Settings for reaching memory from elsewhere: other machines, teammates and the web server."""

from total_recall.core.settings.schema import Section, setting


class Sharing(Section):
    """Nothing is sent anywhere until you run `sync --remote` or `sync --project`."""

    pick_up: bool = setting(True, "Read a synced repository's team file when an agent works there")
    timeout_seconds: float = setting(120, "The most that one call of git may take")


class Serve(Section):
    """`serve` listens on 127.0.0.1 only. Nothing else needs it."""

    port: int = setting(3000, "0 takes any free port", within=(0, 65535))
    allowed_hosts: list[str] = setting(
        [], "Names that a tunnel or reverse proxy gives it, such as memory.example.com"
    )
