"""Settings of the sensors."""

from total_recall.settings.schema import Section, setting


class Filewatch(Section):
    """Notices that a file changed. It never reads the file."""

    enabled: bool = setting(True, "")
    watch_files: list[str] = setting(
        ["{memory_dir}/observations.md", "{memory_dir}/{today}.md", "{memory_dir}/favorites.md"], ""
    )


class Connectors(Section):
    """The sensors that `sensor-sweep` polls."""

    filewatch: Filewatch
