"""Which sources the settings switch on."""

from collections.abc import Iterator

from total_recall.errors import BadUsage
from total_recall.sensors.connector import Deadline, Source
from total_recall.settings.connectors import Connectors
from total_recall.settings.reader import suggestion
from total_recall.workspace.home import Workspace


def enabled_sources(workspace: Workspace) -> list[Source]:
    settings = workspace.settings.connectors
    seconds = settings.timeout_seconds
    return [
        *(Source(name, module, Deadline(seconds)) for name, module in _built_in(settings)),
        *(
            Source(f"commands.{name}", "commands", Deadline(drop_in.timeout_seconds or seconds))
            for name, drop_in in settings.commands.items()
            if drop_in.enabled
        ),
    ]


def choose(sources: list[Source], name: str) -> list[Source]:
    """`mail.work` answers to that name, to `mail` and to `work`."""
    chosen = [source for source in sources if name in (source.name, source.module)]
    if chosen := chosen or [source for source in sources if name == source.label]:
        return chosen
    names = [source.name for source in sources]
    hint = suggestion(name, names) or "; switch it on under `connectors` in the settings"
    raise BadUsage(f"{name} is not an enabled connector ({', '.join(names) or 'none is'}){hint}")


def _built_in(settings: Connectors) -> Iterator[tuple[str, str]]:
    """Each source's name and module."""
    if settings.filewatch.enabled:
        yield "filewatch", "filewatch"
