"""The ways to reach the user. Each is a module here, named after its section of the settings."""

import importlib

from total_recall.core.errors import Failure
from total_recall.core.settings.schema import enabled_packages
from total_recall.core.text.redact import redact
from total_recall.core.workspace.home import Workspace

_CHANNELS = ("telegram", "discord", "webhook", "apprise")


def enabled_channels(workspace: Workspace) -> list[str]:
    settings = workspace.settings.notifications
    return [
        *(name for name in _CHANNELS if getattr(settings, name).enabled),
        *(f"packages.{name}" for name in enabled_packages(settings.packages)),
    ]


def send(workspace: Workspace, channel: str, text: str, id: str) -> None:
    """Raises Failure unless the service took the message."""
    kind, _, name = channel.partition(".")
    module = importlib.import_module(f"{__name__}.{kind}")
    settings = getattr(workspace.settings.notifications, kind)
    if name:
        module.send(name, settings[name], redact(text), id)
    else:
        module.send(settings, redact(text), id)


def send_test_alert(workspace: Workspace) -> list[str]:
    """Try every enabled channel, whatever the hour and the cap. Returns what failed."""
    errors = []
    for channel in [] if workspace.dry_run else enabled_channels(workspace):
        try:
            send(workspace, channel, "This is a test. Alerts from Total Recall reach you.", "test")
        except Failure as error:
            errors.append(redact(str(error)))
    return errors
