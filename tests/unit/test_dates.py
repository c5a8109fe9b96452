"""Dates in running text."""

from datetime import date
from zoneinfo import ZoneInfo

import pytest

from total_recall.core.clock import parse_expiry, stamp
from total_recall.core.text.dates import find_periods

WEDNESDAY = date(2026, 11, 4)


def found(text, prefer="past"):
    periods = find_periods(text, WEDNESDAY, prefer)
    return [f"{p.first}" if p.first == p.last else f"{p.first} {p.last}" for p in periods]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at 2024-03-15T08:00", "2024-03-15"),
        ("March 15th, 2024", "2024-03-15"),
        ("the 15th of March 2024", "2024-03-15"),
        ("15 Mar. 2024", "2024-03-15"),
        ("am 15. März 2024", "2024-03-15"),
        ("el 15 de marzo de 2024", "2024-03-15"),
        ("15 марта 2024", "2024-03-15"),
        ("于2024年3月15日", "2024-03-15"),
        ("15/03/2024", "2024-03-15"),
        ("3/15/2024", "2024-03-15"),
        ("01.02.2024", "2024-02-01"),
        ("February 2024", "2024-02-01 2024-02-29"),
        ("may 2024", "2024-05-01 2024-05-31"),
        ("in 2022", "2022-01-01 2022-12-31"),
        ("tomorrow", "2026-11-05"),
        ("mañana", "2026-11-05"),
        ("the day before yesterday", "2026-11-02"),
        ("last Tuesday", "2026-11-03"),
        ("last Wednesday", "2026-10-28"),
        ("next Wednesday", "2026-11-11"),
        ("Friday next week", "2026-11-13"),
        ("vendredi dernier", "2026-10-30"),
        ("by Friday", "2026-11-06"),
        ("next week", "2026-11-09 2026-11-15"),
        ("la semana pasada", "2026-10-26 2026-11-01"),
        ("下周", "2026-11-09 2026-11-15"),
        ("last weekend", "2026-10-31 2026-11-01"),
        ("last month", "2026-10-01 2026-10-31"),
        ("last November", "2025-11-01 2025-11-30"),
        ("3 days ago", "2026-11-01"),
        ("vor drei Tagen", "2026-11-01"),
        ("two years ago", "2024-01-01 2024-12-31"),
        ("in 2 months", "2027-01-01 2027-01-31"),
        ("the last 3 days", "2026-11-01 2026-11-04"),
    ],
)
def test_periods(text, expected):
    assert found(text) == [expected]


@pytest.mark.parametrize(
    ("text", "past", "future"),
    [
        ("on Friday", "2026-10-30", "2026-11-06"),
        ("in March", "2026-03-01 2026-03-31", "2027-03-01 2027-03-31"),
        ("December 24", "2025-12-24", "2026-12-24"),
        ("in November", "2026-11-01 2026-11-30", "2026-11-01 2026-11-30"),
    ],
)
def test_the_preference_settles_what_the_text_leaves_open(text, past, future):
    assert (found(text, "past"), found(text, "future")) == ([past], [future])


@pytest.mark.parametrize(
    "text",
    [
        "on Fridays",
        "every Friday",
        "los viernes",
        "毎週金曜日",
        "每周五",
        "01/02/2024",
        "30 February 2024",
        "2024-13-45",
        "step 3 may fail",
        "port 2022",
        "in 2000 ms",
        "version 1.2.3",
        "the last week of term",
        "Guten Morgen",
        "por la mañana",
        "ask April",
    ],
)
def test_what_is_no_date(text):
    assert found(text) == []


def test_periods_come_in_order_with_their_phrases():
    periods = find_periods("Moved from Next Week to 2026-12-01.", WEDNESDAY, "future")
    assert [period.phrase for period in periods] == ["Next Week", "2026-12-01"]


@pytest.mark.parametrize(
    ("day", "end"),
    [("2026-09-05", "2026-09-06T04:00:00Z"), ("2026-09-06", "2026-09-07T03:00:00Z")],
)
def test_a_day_lasts_until_it_is_over_even_where_the_clocks_skip_midnight(day, end):
    assert stamp(parse_expiry(day, ZoneInfo("America/Santiago"))) == end
