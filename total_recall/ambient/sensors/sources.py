"""Which sources the settings switch on."""

from collections.abc import Iterator

from total_recall.ambient.sensors.connector import Source
from total_recall.core.errors import BadUsage
from total_recall.core.outside.http import Deadline
from total_recall.core.settings.ambient import Connectors, Mailbox
from total_recall.core.settings.schema import enabled_packages
from total_recall.core.text.values import suggestion
from total_recall.core.workspace.home import Workspace
from total_recall.core.workspace.installed import usable_plugins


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
        *(
            Source(f"packages.{name}", "packages", Deadline(seconds))
            for name in enabled_packages(settings.packages)
        ),
        *(
            Source(name, "plugins", Deadline(connector["seconds"] or seconds))
            for plugin in usable_plugins(workspace)
            for name, connector in plugin.sources().items()
        ),
    ]


def choose(sources: list[Source], name: str) -> list[Source]:
    """`mail.work` answers to that name, to `mail` and to `work`."""
    chosen = [source for source in sources if name in (source.name, source.kind, source.module)]
    if chosen := chosen or [source for source in sources if name == source.label]:
        return chosen
    names = [source.name for source in sources]
    hint = suggestion(name, names) or "; switch it on under `connectors` in the settings"
    raise BadUsage(f"{name} is not an enabled connector ({', '.join(names) or 'none is'}){hint}")


def mailboxes(settings: Connectors) -> dict[str, Mailbox]:
    """Every account, by the name of its source."""
    named = {f"mail.{name}": mailbox for name, mailbox in settings.mail.items()}
    return {"gmail": settings.gmail, "ionos": settings.ionos, **named}


def _built_in(settings: Connectors) -> Iterator[tuple[str, str]]:
    """Each source's name and module."""
    calendar = settings.calendar
    if calendar.enabled:
        has_main = calendar.url or calendar.keyring_password or calendar.provider == "gog"
        if has_main or not calendar.urls:
            yield "calendar", "calendars"
        yield from ((f"calendar.{name}", "calendars") for name in calendar.urls)
    if settings.todoist.enabled:
        yield "todoist", "todoist"
    yield from ((name, "mail") for name, mailbox in mailboxes(settings).items() if mailbox.enabled)
    if settings.fitbit.enabled:
        yield "fitbit", "fitbit"
    if settings.feeds.enabled:
        # With no address there is still one source, which says what is missing.
        names = [f"feeds.{name}" for name in settings.feeds.urls] or ["feeds"]
        yield from ((name, "feeds") for name in names)
    if settings.filewatch.enabled:
        yield "filewatch", "filewatch"
