import hashlib
import json

import pytest
from loopback import Answer
from sensor_helpers import everything_written, failed_sweep, install, sweep, types, values


def entry(uid="a", start="20310409T150000Z", *lines, title="Dentist"):
    start = start if start.startswith(";") else f":{start}"
    length = [] if "VALUE=DATE" in start else ["DURATION:PT1H"]
    fields = [f"UID:{uid}", f"SUMMARY:{title}", f"DTSTART{start}", *length, *lines]
    return "\r\n".join(["BEGIN:VEVENT", *fields, "END:VEVENT\r\n"])


def ics(*entries):
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{''.join(entries)}END:VCALENDAR\r\n"


@pytest.fixture
def shows(home, cli):
    """Put these entries in the calendar, and sweep."""
    home.configure(connectors={"calendar": {"enabled": True, "provider": "ics", "url": "my.ics"}})

    def show(*entries):
        home.write("my.ics", ics(*entries))
        return sweep(cli)

    return show


def test_the_life_of_an_appointment(home, shows):
    guests = ("ORGANIZER;CN=Dr Example:MAILTO:dr@example.test", "ATTENDEE:mailto:me@example.test")
    [new] = shows(entry("a", "20310409T150000Z", "LOCATION:Elm Street\\, 4", *guests))
    assert (new["type"], new["importance"]) == ("event_new", 0.5)
    assert new["expires_at"] == "2031-04-09T16:00:00Z"
    assert new["payload"] == {
        "key": new["payload"]["key"],
        "title": "Dentist",
        "start": "2031-04-09T15:00:00Z",
        "end": "2031-04-09T16:00:00Z",
        "all_day": False,
        "location": "Elm Street, 4",
        "hours_until": 29,
        "attendees": ["Dr Example <dr@example.test>", "me@example.test <me@example.test>"],
        "busy": True,
    }
    [moved] = shows(entry("a", "20310409T170000Z"))
    assert moved["type"] == "event_changed"
    assert moved["payload"]["previous_start"] == "2031-04-09T15:00:00Z"
    later = []
    for time in ("08T10:00", "08T18:00", "08T19:00", "09T16:00"):
        home.set_clock(f"2031-04-{time}:00Z")
        later.append(shows(entry("a", "20310409T170000Z")))
    assert list(map(types, later)) == [[], ["event_upcoming"], [], []]
    [cancelled] = shows(entry("a", "20310409T170000Z", "STATUS:CANCELLED"))
    assert (cancelled["type"], cancelled["importance"]) == ("event_cancelled", 0.95)
    assert shows() == []
    [back] = shows(entry("a", "20310409T170000Z"))
    assert back["type"] == "event_new"
    assert len(set(values([new, moved, *later[1], cancelled, back], "key"))) == 1


def test_importance_by_hours_and_no_echo(shows):
    entries = [entry(hour, f"20310408T{hour}0000Z") for hour in ("07", "09", "12", "15", "23")]
    assert [event["importance"] for event in shows(*entries)] == [0.95, 0.95, 0.8, 0.65]
    assert shows(*entries) == []


def test_moving_back_and_forth_is_announced_each_time(shows):
    rounds = [shows(entry("a", f"20310409T{hour}0000Z")) for hour in (15, 16, 15, 16)]
    assert list(map(len, rounds)) == [1, 1, 1, 1]


def test_vanishing_is_a_cancellation_but_moving_away_or_passing_is_not(home, shows):
    shows(entry("gone"), entry("moved", title="Review"), entry("over", "20310408T100000Z"))
    home.set_clock("2031-04-08T11:30:00Z")
    moved = entry("moved", "20310601T150000Z", title="Review")
    assert types(shows(moved)) == ["event_cancelled", "event_changed"]
    assert shows(moved) == []


def test_an_occurrence_keeps_its_key_when_it_or_its_series_moves(shows):
    series = entry("s", ";TZID=Pacific/Auckland:20310401T090000", "RRULE:FREQ=DAILY")
    keys = values(shows(series), "key")
    override = entry("s", "20310409T020000Z", "RECURRENCE-ID:20310408T210000Z")
    [moved] = shows(series, override)
    assert (moved["type"], moved["payload"]["key"]) == ("event_changed", keys[0])
    events = shows(series.replace("T090000", "T100000"))
    assert (types(events), values(events, "key")) == (["event_changed"] * 2, keys)


def test_feeds_with_careless_uids(shows):
    lunch = "20310409T120000Z"
    assert len(shows(entry("same"), entry("same", lunch, title="Lunch"))) == 2
    assert shows(entry("fresh-1"), entry("fresh-2", lunch, title="Lunch")) == []


def test_days_and_floating_times_are_the_users(home, shows):
    home.configure(profile={"timezone": "America/New_York"})
    day, floating = shows(
        entry("day", ";VALUE=DATE:20310408"), entry("floating", "20310409T090000")
    )
    assert (day["payload"]["all_day"], day["importance"]) == (True, 0.65)
    assert (day["payload"]["start"], day["expires_at"]) == (
        "2031-04-08T04:00:00Z",
        "2031-04-09T04:00:00Z",
    )
    assert floating["payload"]["start"] == "2031-04-09T13:00:00Z"


def test_an_all_day_series_from_exchange_keeps_its_last_day(shows):
    series = entry("bins", ";VALUE=DATE:20310402", "RRULE:FREQ=WEEKLY;UNTIL=20310408T230000Z")
    assert values(shows(series), "start") == ["2031-04-09T00:00:00Z"]


def test_transparent_and_declined_are_not_busy(home, shows):
    home.configure(connectors={"calendar": {"account": "Me@example.test"}})
    lines = [f"ATTENDEE;PARTSTAT=DECLINED:mailto:{who}@example.test" for who in ("me", "ana")]
    entries = [entry(line, "20310409T150000Z", line) for line in ["TRANSP:TRANSPARENT", *lines]]
    assert values(shows(*entries), "busy") == [False, False, True]


def test_what_is_over_max_events_waits(home, shows):
    home.configure(connectors={"calendar": {"max_events": 2}})
    entries = [entry(str(hour), f"20310409T{hour}0000Z", title=hour) for hour in (17, 15, 16)]
    assert [values(shows(*entries), "title") for _ in range(2)] == [["15", "16"], ["17"]]


@pytest.mark.parametrize(
    "broken",
    [
        entry("a", "tomorrow"),
        entry("a", "20310409T150000Z", "RRULE:FREQ=SOMETIMES"),
        entry("a", "20310409T150000Z", "RRULE:FREQ=DAILY;INTERVAL=0"),
        entry("a", "19700101T000000Z", "RRULE:FREQ=SECONDLY"),
        entry().replace("END:VEVENT\r\n", ""),
        entry().replace("DTSTART", "X-START"),
    ],
    ids=range(6),
)
def test_a_broken_entry_is_named_not_cancelled_and_the_rest_is_read(cli, home, shows, broken):
    shows(entry())
    home.write("my.ics", ics(broken, entry("b", title="Lunch")))
    result = cli("sensor-sweep", "--json")
    assert 'calendar: the entry "Dentist" was skipped' in result.stderr
    assert values(json.loads(result.stdout)["data"]["events"], "title") == ["Lunch"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(cli, home, shows, encoding):
    (home.root / "my.ics").write_bytes(ics(entry(title="Caf\r\n é")).encode(encoding))
    assert values(sweep(cli), "title") == ["Café"]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("<!DOCTYPE html><html>Sign in</html>", "got a web page in place of a calendar"),
        (ics(entry("b"))[:-20], "the calendar is cut off"),
        (Answer("", 404), "the server answered 404"),
        (Answer("", 500), "the server answered 500"),
    ],
    ids=range(4),
)
def test_a_bad_answer_cancels_nothing_and_shows_no_address(cli, home, serve, answer, message):
    server = serve()
    server.script(ics(entry()), answer, ics(entry()))
    urls = {"work": f"{server.url}/s3cr3t/basic.ics"}
    home.configure(connectors={"calendar": {"enabled": True, "urls": urls}})
    assert len(sweep(cli)) == 1
    error, events = failed_sweep(cli)
    assert (f"calendar.work: {message}" in error, events) == (True, [])
    assert sweep(cli) == []
    assert "s3cr3t" not in error + everything_written(home)


def test_webcal_is_fetched_over_tls(cli, home, serve):
    url = serve().url.replace("http", "webcal")
    home.configure(connectors={"calendar": {"enabled": True, "url": url}})
    assert "SSL" in failed_sweep(cli)[0]


def test_a_meeting_in_two_calendars_is_announced_once(home, shows):
    home.write("team.ics", ics(entry(), entry("b", title="Retro")))
    home.configure(connectors={"calendar": {"urls": {"team": "team.ics"}}})
    assert values(shows(entry()), "title") == ["Dentist", "Retro"]


def test_a_meeting_is_cancelled_when_it_has_left_every_calendar(cli, home, shows):
    meetings = [entry(), entry("b", title="Retro"), entry("c", title="Lunch")]
    team = home.write("team.ics", ics(*meetings[:2]))
    home.configure(connectors={"calendar": {"urls": {"team": "team.ics"}}})
    shows(*meetings)
    team.write_text(ics(meetings[0], meetings[2]))
    [left_both] = shows()
    assert (left_both["type"], left_both["payload"]["title"]) == ("event_cancelled", "Retro")
    team.write_text(ics(meetings[2]))
    cancelled = [event for event in shows(meetings[2]) if event["type"] == "event_cancelled"]
    assert values(cancelled, "title") == ["Dentist"]
    team.unlink()
    home.write("my.ics", ics())
    assert "event_cancelled" not in types(failed_sweep(cli)[1])


def test_no_address(cli, home):
    home.configure(connectors={"calendar": True})
    assert "set connectors.calendar.url" in failed_sweep(cli)[0]


def test_gog_pages_and_carries_on_from_the_shell_version(cli, home):
    start, end = "2031-04-08T17:00:00+02:00", "2031-04-08T18:00:00+02:00"
    times = {"start": {"dateTime": start}, "end": {"dateTime": end}, "status": "confirmed"}
    me = {"email": "me@example.test", "self": True, "responseStatus": "declined"}
    pages = [
        [{"id": "old", "summary": "Known", **times}, {"id": "off", "status": "cancelled"}],
        [
            {"id": "no", "summary": "Declined", "attendees": [me], **times},
            {"id": "day", "start": {"date": "2031-04-09"}, "end": {"date": "2031-04-10"}},
        ],
    ]
    install(
        home,
        "gog",
        f"pages = {pages!r}\n"
        "say(pages[1] if '--page' in args else {'events': pages[0], 'nextPageToken': 'next'})",
    )
    known = hashlib.md5(f"Known|{start}|{end}||confirmed\n".encode()).hexdigest()
    home.write("memory/sensor-state/calendar.json", json.dumps({"old": known}))
    home.configure(connectors={"calendar": {"enabled": True, "account": "me@example.test"}})
    events = sweep(cli)
    assert values(events, "title") == ["Declined", "(no title)"]
    assert (values(events, "busy"), values(events, "all_day")) == ([False, True], [False, True])
    assert sweep(cli) == []


def test_outlooks_cancellations_and_refusals(shows):
    shows(entry(), entry("b", title="Review"))
    events = shows(entry(title="Canceled: Dentist"), entry("b", title="Declined: Review"))
    assert [(one["type"], one["importance"], one["payload"].get("declined")) for one in events] == [
        ("event_cancelled", 0.5, None),
        ("event_changed", 0.2, True),
    ]


@pytest.mark.parametrize(
    ("zone", "hour", "is_doubted"),
    [
        ("Customized Time Zone", 13, True),
        ('"tzone://Microsoft/Custom"', 13, True),
        ("tzone://Microsoft/Utc", 15, False),
        ("/mozilla.org/20070129_1/Europe/London", 14, False),
    ],
)
def test_zones_that_the_feed_does_not_define(cli, home, shows, zone, hour, is_doubted):
    home.configure(profile={"timezone": "Europe/Berlin"})
    home.write("my.ics", ics(entry("a", f";TZID={zone}:20310409T150000")))
    output, complaints = cli.start("sensor-sweep", "--json").communicate()
    assert values(json.loads(output)["data"]["events"], "start") == [f"2031-04-09T{hour}:00:00Z"]
    assert complaints.count("taken to be in yours") == complaints.count("\n") == is_doubted


def test_a_series_with_spaces_in_its_rule_is_marked_recurring(shows):
    events = shows(entry("a", "20310401T100000Z", "RRULE:FREQ=WEEKLY;BYDAY=TU, WE"))
    assert values(events, "recurring") == [True, True]


def test_focus_time_is_told_from_a_meeting(shows):
    guests = ("ORGANIZER:mailto:a@example.test", "ATTENDEE:mailto:b@example.test")
    titles = ["Focus time", "🎧 Deep work", "Lunch", "Focus group", "Lunch with Ben"]
    found = shows(
        *(entry(title, title=title) for title in titles),
        entry("x", "20310409T150000Z", *guests, title="Focus time: planning"),
    )
    assert [one["payload"]["title"] for one in found if one["payload"].get("focus")] == titles[:3]


def test_a_server_that_serves_only_browsers(cli, home, serve):
    server = serve()
    server.script(lambda asked: ics(entry()) if "Chrome/" in asked.headers["user-agent"] else "No")
    home.configure(connectors={"calendar": {"enabled": True, "url": server.url}})
    assert values(sweep(cli), "title") == ["Dentist"]
