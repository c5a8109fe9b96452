"""Gets a stretch of the calendars of a CalDAV account, as one feed."""

import logging
import math
from datetime import datetime
from typing import Any

import caldav
import requests
from caldav.elements import cdav
from caldav.lib.error import AuthorizationError

from total_recall.ambient.sensors.reading import call_seconds, clean
from total_recall.ambient.sensors.sources import Source
from total_recall.core.errors import BadSetting, Failure
from total_recall.core.workspace.home import Workspace


def fetch_feed(workspace: Workspace, source: Source, start: datetime, end: datetime) -> bytes:
    account, key = workspace.settings.connectors.caldav[source.label], f"connectors.{source.name}"
    for name in ("url", "account", "password"):
        if not getattr(account, name):
            raise BadSetting(f"set {key}.{name}")
    logging.getLogger("caldav").disabled = True  # it logs whole replies
    client: Any = caldav.DAVClient(
        account.url.strip(),
        username=account.account,
        password=account.password.reveal(),
        timeout=math.ceil(call_seconds(source)),
    )
    try:
        with client:
            calendars = _chosen(client.principal().calendars(), account.calendars, key)
            entries = [entry for one in calendars for entry in _entries(one, start, end)]
    except Failure:
        raise
    except AuthorizationError:
        raise Failure(f"the server refused the login; check {key}.password") from None
    except requests.Timeout:
        raise Failure(f"the server did not answer in time; check {key}.url") from None
    except requests.exceptions.SSLError:
        raise Failure(f"the server's certificate is not trusted; check {key}.url") from None
    except requests.ConnectionError:
        raise Failure(f"the server could not be reached; check {key}.url") from None
    except Exception as error:  # the library raises all kinds, and they name the address
        kind = type(error).__name__
        raise Failure(f"the server did not answer as CalDAV ({kind}); check {key}.url") from None
    return "\n".join(["BEGIN:VCALENDAR", *entries, "END:VCALENDAR"]).encode()


def _chosen(calendars: list[Any], names: list[str], key: str) -> list[Any]:
    known = {str(one.name).casefold() for one in calendars}
    if missing := [name for name in names if name.casefold() not in known]:
        listed = clean(", ".join(sorted(str(one.name) for one in calendars)))
        raise BadSetting(f"{key}.calendars names {missing[0]!r}, but the account has: {listed}")
    wanted = {name.casefold() for name in names} or known
    return [one for one in calendars if str(one.name).casefold() in wanted]


def _entries(calendar: Any, start: datetime, end: datetime) -> list[str]:
    """Unparsed, since the library's own search would fail as a whole on one broken entry."""
    query, _ = calendar.build_search_xml_query(event=True, start=start, end=end)
    reply = calendar.client.report(str(calendar.url), str(query), depth=1)
    if reply.status >= 400:
        raise Failure(f"the server answered {reply.status} for {clean(calendar.name, 60)!r}")
    return [element.text for element in reply.tree.iter(cdav.CalendarData.tag) if element.text]
