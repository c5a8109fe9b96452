"""Calendars that real programs wrote, against occurrences worked out from their rules."""

import pytest
from sensor_helpers import sweep, values


def at(time, days):
    return [f"{day}T{time}:00Z" for day in days.split()]


CASES = [
    # Eight Mondays at 00:30 in Berlin, less two. Summer time begins on 31 March.
    (
        "each_week_but_two_deleted",
        "2019-03-01",
        90,
        at("23:30", "2019-03-03 2019-03-17")
        + at("22:30", "2019-03-31 2019-04-07 2019-04-14 2019-04-21"),
    ),
    ("issue_18_cancel_status", "2020-01-27", 30, at("21:00", "2020-01-28 2020-01-30")),
    # Two bins on alternate Thursdays, three times put off to the Friday. The last of each falls on
    # its UNTIL, which is midnight in London.
    (
        "issue_28_rrule_with_UTC_endinginZ",
        "2020-08-19",
        90,
        at("00:00", "2020-08-20 2020-08-27 2020-09-04 2020-09-10 2020-09-17 2020-09-24"),
    ),
    (
        "issue_28_rrule_with_UTC_endinginZ",
        "2020-04-01",
        24,
        at("00:00", "2020-04-02 2020-04-09 2020-04-17 2020-04-23"),
    ),
    # Chicago leaves summer time on 1 November.
    (
        "issue_48_dst",
        "2020-10-29",
        6,
        at("15:15", "2020-10-29 2020-10-30")
        + at("19:15", "2020-10-30")
        + at("16:15", "2020-11-02 2020-11-03")
        + at("18:30", "2020-11-03")
        + at("20:15", "2020-11-03"),
    ),
    # Thanksgiving and the day after are taken out of every series.
    ("issue_48_dst", "2020-11-25", 4, []),
    ("issue_62_moved_event", "2021-11-01", 100, at("20:30", "2021-11-26 2021-12-17 2022-01-28")),
    # The third Saturday's meeting is moved to Sunday the 24th.
    (
        "machbar_16_feb_2019",
        "2019-02-16",
        9,
        at("16:00", "2019-02-19")
        + at("18:00", "2019-02-19 2019-02-20")
        + at("14:00", "2019-02-21")
        + at("17:00", "2019-02-21")
        + at("10:00", "2019-02-24"),
    ),
    (
        "x_wr_timezone_simple_events_issue_59",
        "2021-12-21",
        9,
        at("17:00", "2021-12-22") + at("02:00", "2021-12-23"),
    ),
]


@pytest.mark.parametrize(("name", "first_day", "days", "starts"), CASES)
def test_occurrences(cli, home, samples, name, first_day, days, starts):
    url = str(samples / "calendars" / f"{name}.ics")
    home.configure(connectors={"calendar": {"enabled": True, "url": url, "lookahead_days": days}})
    home.set_clock(f"{first_day}T00:00:00Z")
    events = sweep(cli)
    assert values(events, "start") == sorted(starts)
    assert len(set(values(events, "key"))) == len(starts)
    assert "warning" not in home.read("logs/sensor-sweep.log")
