from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowcall_cli.arguments import UsageError
from flowcall_cli.times import clock, parse_period, parse_time, zone

NEW_YORK = "EST5EDT,M3.2.0,M11.1.0"


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("15m", "2030-01-10 07:45"),
        ("1h30m", "2030-01-10 06:30"),
        ("2 hours ago", "2030-01-10 06:00"),
        ("90s", "2030-01-10 07:58:30"),
        ("3d", "2030-01-07 08:00"),
        ("02:10", "2030-01-10 07:10"),
        ("2:10:30", "2030-01-10 07:10:30"),
        ("03:00", "2030-01-10 08:00"),
        ("03:01", "2030-01-09 08:01"),
        ("11:30 PM", "2030-01-10 04:30"),
        ("12:05am", "2030-01-10 05:05"),
        ("02:10Z", "2030-01-10 02:10"),
        ("09:00 UTC", "2030-01-09 09:00"),
        ("2030-01-08", "2030-01-08 05:00"),
        ("2030-01-08 02:10", "2030-01-08 07:10"),
        ("2030-01-08 02:10:00 UTC", "2030-01-08 02:10"),
        ("2030-01-08T02:10:00+01:00", "2030-01-08 01:10"),
    ],
)
def test_a_time_is_read_at_three_in_the_night_in_new_york(time_zone, written, meant):
    time_zone(NEW_YORK)
    assert parse_time("--since", written, at("2030-01-10 08:00")) == at(meant)


@pytest.mark.parametrize(
    "written", ["", "15", "25:00", "13:00pm", "1 month", "9" * 30 + "d", "x-1"]
)
def test_what_is_not_a_time_is_refused_with_examples(written):
    with pytest.raises(UsageError, match=r"--since: .* is not a time\. Write 15m"):
        parse_time("--since", written, at("2030-01-10 08:00"))


def test_yesterday_keeps_its_own_offset_when_clocks_change(time_zone):
    time_zone(NEW_YORK)
    assert parse_time("--since", "23:00", at("2030-03-10 12:00")) == at("2030-03-10 04:00")
    assert parse_time("--since", "01:30", at("2030-11-03 12:00")) == at("2030-11-03 05:30")


@given(
    st.datetimes(at("2020-01-01").replace(tzinfo=None), at("2040-01-01").replace(tzinfo=None)),
    st.times(),
)
def test_a_clock_time_is_within_the_last_day(now, wall):
    now = now.replace(tzinfo=UTC)
    moment = parse_time("--since", f"{wall:%H:%M}Z", now)
    assert timedelta(0) <= now - moment < timedelta(days=1)
    assert (moment.hour, moment.minute) == (wall.hour, wall.minute)


def test_a_period_may_still_be_going_on(time_zone):
    time_zone("UTC0")
    now = at("2030-01-10 02:20")
    assert parse_period("02:10", "02:30", now) == (at("2030-01-10 02:10"), at("2030-01-10 02:30"))
    assert parse_period("23:50", "00:10", now) == (at("2030-01-09 23:50"), at("2030-01-10 00:10"))
    with pytest.raises(UsageError, match="is not before --until"):
        parse_period("5m", "10m", now)


def test_times_are_shown_in_the_zone_that_is_named(time_zone):
    time_zone("IST-5:30")
    now = at("2030-01-10 08:00")
    assert zone(now) == "IST (UTC+05:30)"
    assert clock(at("2030-01-10 02:00"), now) == "07:30:00"
    assert clock(at("2030-01-09 02:00"), now) == "01-09 07:30:00"
