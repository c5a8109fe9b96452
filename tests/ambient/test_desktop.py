"""The desktop channel: against a real session bus, and a stand-in for macOS's osascript."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading

import pytest
from ambient_home import note, think
from sensor_helpers import install

TEXT = '<a href="x">Pay</a> & " & (do shell script "id") & "'


@pytest.fixture
def bus(home):
    """Where cron would find it: no variable names its address."""
    if sys.platform != "linux" or not shutil.which("dbus-daemon"):
        pytest.skip("dbus-daemon is not installed")
    home.configure(notifications={"desktop": True})
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short enough for a socket
        os.environ["XDG_RUNTIME_DIR"] = folder
        rights = '<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>'
        settings = home.write(
            "bus.conf",
            f"<busconfig><type>session</type><listen>unix:path={folder}/bus</listen>"
            f'<policy context="default">{rights}</policy></busconfig>',
        )
        command = ["dbus-daemon", f"--config-file={settings}", "--print-address"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
            yield daemon.stdout.readline().strip()
            daemon.terminate()


def notification_service(address):
    """The arguments of each notification that it has shown."""
    from jeepney import HeaderFields, message_bus, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    connection, shown = open_dbus_connection(address), []
    connection.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))

    def serve():
        with connection, contextlib.suppress(OSError):
            while call := connection.receive():
                member = call.header.fields.get(HeaderFields.member)
                if member == "GetCapabilities":
                    connection.send(new_method_return(call, "as", (["body", "body-markup"],)))
                elif member == "Notify":
                    shown.append(call.body)
                    connection.send(new_method_return(call, "u", (len(shown),)))

    threading.Thread(target=serve, daemon=True).start()
    return shown


def test_it_waits_for_a_desktop_and_shows_text_as_text(cli, home, bus):
    think(home, note("Smoke", 1, urgent=True), note(TEXT, 0.9, urgent=True))
    assert "the desktop took no notification" in cli("emergency-surface").stderr
    shown = notification_service(bus)
    cli.ok("emergency-surface")
    escaped = TEXT.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert [(body[4], body[6]["urgency"][1]) for body in shown] == [("Smoke", 2), (escaped, 1)]


def test_on_macos_the_text_is_no_part_of_the_script(cli, home, monkeypatch):
    install(home, "osascript", "")
    home.configure(notifications={"desktop": True})
    think(home, note(TEXT, 0.9, urgent=True))
    monkeypatch.setattr(sys, "platform", "darwin")
    cli.ok("emergency-surface")
    [call] = home.records("osascript.calls")
    assert call["args"][-2:] == ["Total Recall", TEXT]
    assert "Pay" not in " ".join(call["args"][:-1])
