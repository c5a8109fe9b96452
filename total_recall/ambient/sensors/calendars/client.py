"""Fetches a stretch of a calendar, whichever kind it is."""

import os
from datetime import datetime

from total_recall.ambient.sensors.calendars import google
from total_recall.ambient.sensors.calendars.occurrence import Window
from total_recall.ambient.sensors.connector import Source
from total_recall.ambient.sensors.reading import is_file, read_document
from total_recall.ambient.sensors.sources import mailboxes
from total_recall.core.errors import BadSetting
from total_recall.core.settings.schema import Secret
from total_recall.core.workspace.home import Workspace


def fetch_window(workspace: Workspace, source: Source, start: datetime, end: datetime) -> Window:
    """The occurrences between two times, earliest first."""
    if address := address_of(workspace, source):
        from total_recall.ambient.sensors.calendars import ics

        settings = workspace.settings.connectors
        own = [settings.calendar.account, *(each.account for each in mailboxes(settings).values())]
        feed = read_document(workspace, source, address.reveal()).body
        if is_file(address.reveal()):
            ics.check_saved(feed, os.path.basename(address.reveal()))
        window = ics.read_window(feed, start, end, workspace.zone, own)
    else:
        window = google.read_window(workspace, source, start, end)
    window.occurrences.sort(key=lambda occurrence: occurrence.start)
    return window


def address_of(workspace: Workspace, source: Source) -> Secret | None:
    """None stands for gog."""
    settings = workspace.settings.connectors.calendar
    is_main = source.name == source.kind
    address = settings.url if is_main else settings.urls[source.label]
    has_gog_login = settings.account and not address and settings.provider == "auto"
    if is_main and (settings.provider == "gog" or has_gog_login):
        return None
    if not address:
        key = "url" if is_main else f"urls.{source.label}"
        raise BadSetting(f"set connectors.calendar.{key} to an ICS address or file")
    return address
