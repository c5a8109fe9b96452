"""Against Radicale, on loopback."""

import socket
import subprocess
import sys
import time
import uuid

import httpx
import pytest
from sensor_helpers import everything_written, failed_sweep, sweep, types, values

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def radicale(tmp_path_factory):
    folder = tmp_path_factory.mktemp("radicale")
    (folder / "users").write_text(f"ana:{PASSWORD}\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    (folder / "config").write_text(
        f"[server]\nhosts = {address}\n[storage]\nfilesystem_folder = {folder}/data\n"
        f"[auth]\ntype = htpasswd\nhtpasswd_filename = {folder}/users\n"
        "htpasswd_encryption = plain\ndelay = 0\n[logging]\nlevel = critical\n"
    )
    command = [sys.executable, "-m", "radicale", "--config", folder / "config"]
    with subprocess.Popen(command, env={"HOME": str(folder)}) as process:
        try:
            with httpx.Client(
                base_url=f"http://{address}", auth=("ana", PASSWORD), trust_env=False
            ) as client:
                _wait_for(client)
                yield client
        finally:
            process.terminate()


def _wait_for(client):
    for _ in range(200):
        try:
            return client.request("PROPFIND", "/")
        except httpx.TransportError:
            time.sleep(0.05)
    raise RuntimeError("Radicale did not start")


@pytest.fixture
def calendar(home, radicale):
    """Makes a calendar, and gives a function that saves an entry in it."""
    login = {"url": str(radicale.base_url), "account": "ana", "password": PASSWORD}
    home.configure(connectors={"caldav": {"home": login}})
    made = []

    def make(name):
        made.append(path := f"/ana/{uuid.uuid4().hex}/")
        named = f'<set xmlns="DAV:"><prop><displayname>{name}</displayname></prop></set>'
        body = f'<mkcalendar xmlns="urn:ietf:params:xml:ns:caldav">{named}</mkcalendar>'
        radicale.request("MKCALENDAR", path, content=body).raise_for_status()

        def save(title, start=None, *lines):
            entry = [f"UID:{title}", f"SUMMARY:{title}", f"DTSTART{start}", "DURATION:PT1H", *lines]
            whole = ["BEGIN:VCALENDAR", "VERSION:2.0", "BEGIN:VEVENT", *entry, "END:VEVENT"]
            text = "\r\n".join([*whole, "END:VCALENDAR"])
            method = "PUT" if start else "DELETE"
            radicale.request(method, f"{path}{title}.ics", content=text).raise_for_status()

        return save

    yield make
    for path in made:
        radicale.delete(path)


def test_every_calendar_is_found_and_followed(cli, home, calendar):
    private, work = calendar("Private"), calendar("Work")
    private("Zahnärztin", ";TZID=Europe/Berlin:20310409T150000")
    private("Holiday", ":20310601T090000Z")
    work("Stand-up", ":20300101T100000Z", "RRULE:FREQ=DAILY")
    events = sweep(cli, "--only", "home")
    assert list(zip(values(events, "title"), values(events, "start"), strict=True)) == [
        ("Stand-up", "2031-04-08T10:00:00Z"),
        ("Stand-up", "2031-04-09T10:00:00Z"),
        ("Zahnärztin", "2031-04-09T13:00:00Z"),
    ]
    assert sweep(cli) == []
    private("Zahnärztin", ":20310509T150000Z")
    work("Stand-up")
    assert sorted(types(sweep(cli))) == ["event_cancelled", "event_cancelled", "event_changed"]
    assert PASSWORD not in everything_written(home)


def test_calendars_can_be_chosen_by_name(cli, home, calendar):
    calendar("Private")("Dentist", ":20310409T150000Z")
    calendar("Work")("Review", ":20310409T150000Z")
    home.configure(connectors={"caldav": {"home": {"calendars": ["work"]}}})
    assert values(sweep(cli), "title") == ["Review"]
    home.configure(connectors={"caldav": {"home": {"calendars": ["Wrok"]}}})
    assert "names 'Wrok', but the account has: Private, Work" in failed_sweep(cli)[0]


def test_each_faulty_account_is_named_and_the_good_one_is_read(
    cli, home, radicale, calendar, serve
):
    calendar("Private")("Dentist", ":20310409T150000Z")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        urls = {
            "expired": str(radicale.base_url),
            "page": serve().url,
            "silent": f"http://127.0.0.1:{silent.getsockname()[1]}",
        }
        accounts = {
            name: {"url": url, "account": "ana", "password": "old"} for name, url in urls.items()
        }
        home.configure(connectors={"caldav": accounts, "timeout_seconds": 3})
        error, events = failed_sweep(cli)
    assert values(events, "title") == ["Dentist"]
    assert "caldav.expired: the server refused the login" in error
    assert "caldav.page: the server did not answer as CalDAV" in error
    assert "caldav.silent: " in error
