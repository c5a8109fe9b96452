"""Shows a notification on the user's screen, also from cron."""

import html
import os
import sys
from collections.abc import Mapping

from total_recall.core.errors import Failure, explain
from total_recall.core.outside.programs import run_program
from total_recall.core.text.display import shorten

_TITLE = "Total Recall"
_SECONDS = 10
_CHARACTERS = 2000
_SERVICE = "org.freedesktop.Notifications"
_NORMAL, _CRITICAL = 1, 2


def notify(text: str, variables: Mapping[str, str], *, stays: bool = False) -> None:
    """With `stays`, a Linux desktop shows it through do-not-disturb, until it is dismissed."""
    text = shorten(text.replace("\0", ""), _CHARACTERS).encode(errors="replace").decode()
    if sys.platform == "darwin":
        # The text is an argument, and never a part of the script.
        show = "display notification (item 2 of argv) with title (item 1 of argv)"
        script = ["-e", "on run argv", "-e", show, "-e", "end run"]
        run_program(["osascript", *script, _TITLE, text], variables, seconds=_SECONDS)
    else:
        _notify_on_bus(text, variables, _CRITICAL if stays else _NORMAL)


def _notify_on_bus(text: str, variables: Mapping[str, str], urgency: int) -> None:
    from jeepney import DBusAddress, DBusErrorResponse, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    # Cron sets neither variable. This is where systemd and elogind keep a user's bus.
    folder = variables.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    address = variables.get("DBUS_SESSION_BUS_ADDRESS") or f"unix:path={folder}/bus"
    service = DBusAddress("/org/freedesktop/Notifications", _SERVICE, _SERVICE)
    try:
        with open_dbus_connection(address, auth_timeout=_SECONDS) as bus:
            ask = new_method_call(service, "GetCapabilities")
            if "body-markup" in unwrap_msg(bus.send_and_get_reply(ask, timeout=_SECONDS))[0]:
                text = html.escape(text, quote=False)
            fields = (_TITLE, 0, "", _TITLE, text, list[str](), {"urgency": ("y", urgency)}, -1)
            show = new_method_call(service, "Notify", "susssasa{sv}i", fields)
            unwrap_msg(bus.send_and_get_reply(show, timeout=_SECONDS))
    except (DBusErrorResponse, OSError, RuntimeError, ValueError) as error:
        raise Failure(
            f"the desktop took no notification ({explain(error)}); log in to one, or set "
            "DBUS_SESSION_BUS_ADDRESS in .env"
        ) from None
