"""Settings of the web server."""

from total_recall.settings.schema import Section, setting


class Serve(Section):
    """`serve` listens on 127.0.0.1 only. Nothing else needs it."""

    port: int = setting(3000, "0 takes any free port", within=(0, 65535))
    allowed_hosts: list[str] = setting(
        [], "Names that a tunnel or reverse proxy gives it, such as memory.example.com"
    )
