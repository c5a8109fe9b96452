"""Any service that Apprise knows."""

import logging

from total_recall.ambient.channels.message import PREFIX, fit, required, without_mentions
from total_recall.core import limits
from total_recall.core.errors import BadSetting, Failure, how_to_add
from total_recall.core.settings.ambient import Apprise


def send(settings: Apprise, text: str, id: str) -> None:
    try:
        import apprise
    except ImportError:
        raise BadSetting(f"notifications.apprise needs an extra; {how_to_add('apprise')}") from None
    logging.getLogger("apprise").disabled = True  # it logs addresses, which hold passwords
    services = apprise.Apprise()
    for number, url in enumerate(required(settings.urls, "apprise.urls").split(), 1):
        if not services.add(url):
            raise BadSetting(f"address {number} of notifications.apprise.urls is not Apprise's")
    body = fit(PREFIX + without_mentions(text), limits.APPRISE_CHARACTERS)
    if not services.notify(body=body, body_format=apprise.NotifyFormat.TEXT):
        raise Failure("Apprise could not deliver; try each address with `apprise -vv -b test`")
